# Lights every level by a LightmapGI, which has baked level 0 alone.
@tool
extends RefCounted


## Levels that keep the source's lightmap UVs use level 0's piece of the lightmap. The other levels use the light
## probes.
static func share(lightmap: LightmapGI) -> void:
	var users: Array = lightmap.light_data.get("user_data") if lightmap.light_data != null else []
	var pieces := {}
	var objects := {}
	# Each user is a path, a rectangle, a slice, and a number that only a GridMap has.
	for at in range(0, users.size(), 4):
		var node := lightmap.get_node_or_null(users[at])
		pieces[node] = users.slice(at + 1, at + 3)
		while node != null:
			if node.has_method("_choose_level"):
				objects[node] = true
			node = node.get_parent()
	for object: Node3D in objects:
		var baked: Array = object._nodes_of_levels[0].filter(func(node: Node) -> bool: return pieces.has(node))
		for level in range(1, object._nodes_of_levels.size()):
			for node: Node3D in object._nodes_of_levels[level]:
				var twin := _twin(node, level, baked)
				if twin != null:
					var piece: Array = pieces[twin]
					RenderingServer.instance_geometry_set_lightmap(node.get_instance(), lightmap.get_instance(), piece[0], piece[1])
					continue
				for mesh: Node3D in node.find_children("*", "MeshInstance3D", true, false) + [node]:
					if mesh is MeshInstance3D and mesh.gi_mode == GeometryInstance3D.GI_MODE_STATIC:
						mesh.gi_mode = GeometryInstance3D.GI_MODE_DYNAMIC


## The part of level 0 whose lightmap UVs a node has, if any.
static func _twin(node: Node3D, level: int, baked: Array) -> MeshInstance3D:
	# A mesh with a size hint was unwrapped by the importer, which gives each level a different layout.
	if node is not MeshInstance3D or node.mesh is not ArrayMesh or node.mesh.lightmap_size_hint != Vector2i.ZERO:
		return null
	if not node.mesh.surface_get_format(0) & Mesh.ARRAY_FORMAT_TEX_UV2:
		return null
	var start := node.name.get_slice("_LOD%d" % level, 0) + "_LOD0"
	for part: MeshInstance3D in baked:
		if baked.size() == 1 or (part.get_parent() == node.get_parent() and part.name.begins_with(start)):
			return part
	return null
