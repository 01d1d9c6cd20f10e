# Gives the meshes of each level the visibility range that lodscope wrote on that level's node.
@tool
extends Node3D

@export var center := Vector3.ZERO
@export var radius := 1.0


func _ready() -> void:
	var size := global_basis.get_scale().abs()
	var factor := size[size.max_axis_index()]
	var bounds := AABB(center - Vector3.ONE * radius, Vector3.ONE * radius * 2.0)
	var levels := get_children().filter(func(child): return child.has_meta("visibility_range_begin"))
	levels.reverse()
	var coarser: GeometryInstance3D = null
	for level in levels:
		var meshes: Array = level.find_children("*", "GeometryInstance3D", true, false)
		for mesh in meshes:
			# One box for all, since the distance is to its middle.
			mesh.custom_aabb = mesh.global_transform.affine_inverse() * global_transform * bounds
			# The importer's own levels would add errors that were never measured.
			mesh.lod_bias = 128.0
			if level.has_meta("material"):
				mesh.material_override = level.get_meta("material")
			var ends := ["begin", "begin_margin"]
			if coarser:
				# It shows just while the coarser level is too near to, so no band ever shows neither.
				mesh.visibility_parent = mesh.get_path_to(coarser)
			else:
				ends += ["end", "end_margin"]
			for end in ends:
				mesh.set("visibility_range_" + end, level.get_meta("visibility_range_" + end) * factor)
		if meshes:
			coarser = meshes[0]
