# Shows one level of an object that lodscope exported. It needs Godot 4.4 or later.
#
# Visibility ranges cannot do this: each mesh would decide for itself, and spot and omni lights ignore them.
@tool
extends Node3D

static var _watcher: Watcher

## Of the bounding sphere. Distances are to here.
@export var center := Vector3.ZERO
## For each switch, the cull last: x is where it is undone on the way in, and y is where it is made on the way out.
@export var switches := PackedVector2Array()
@export var impostor_material: ShaderMaterial

## The one that is shown. One past the last means that the object is culled.
var level := 0

var _nodes_of_levels: Array[Array] = []
var _due_step := -1


## Sets a blend shape in every level.
func set_blend_shape(shape: StringName, weight: float) -> void:
	for nodes in _nodes_of_levels:
		for node: Node3D in nodes:
			var index: int = node.find_blend_shape_by_name(shape) if node is MeshInstance3D else -1
			if index >= 0:
				node.set_blend_shape_value(index, weight)


func _notification(what: int) -> void:
	match what:
		NOTIFICATION_READY:
			for index in switches.size() + 1:
				_nodes_of_levels.append([])
			_collect(self)
			set_notify_transform(true)
		NOTIFICATION_ENTER_TREE, NOTIFICATION_TRANSFORM_CHANGED, NOTIFICATION_VISIBILITY_CHANGED:
			if not is_instance_valid(_watcher):
				_watcher = Watcher.new(get_tree())
			_watcher.changed[self] = true
		NOTIFICATION_EXIT_TREE:
			if is_instance_valid(_watcher):
				_watcher.forget(self)


func _collect(parent: Node) -> void:
	for node in parent.get_children():
		var marks: Variant = node.get_meta("extras", {})
		if marks is Dictionary and marks.has("lodscope_level"):
			_prepare(node, marks)
		elif not node.has_method("_choose_level"):
			_collect(node)


func _prepare(node: Node3D, marks: Dictionary) -> void:
	var own_level := int(marks.lodscope_level)
	_nodes_of_levels[own_level].append(node)
	node.visible = own_level == level
	if node is not MeshInstance3D:
		return
	# The importer's own levels would add errors that were never measured.
	node.lod_bias = 1e9
	match marks.get("lodscope_role"):
		"shadow":
			node.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
		"shadowless":
			node.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
		"impostor":
			var baked: BaseMaterial3D = node.mesh.surface_get_material(0)
			impostor_material.set_shader_parameter("color_map", baked.albedo_texture)
			impostor_material.set_shader_parameter("shape_map", baked.ao_texture)
			impostor_material.set_shader_parameter("surface_map", baked.roughness_texture)
			impostor_material.set_shader_parameter("glow_map", baked.emission_texture)
			node.material_override = impostor_material
			# It turns to the eye.
			node.custom_aabb = AABB(-Vector3.ONE * 1.5, Vector3.ONE * 3.0)


## Returns how far an eye can travel before the choice may change.
func _choose_level(eyes: PackedVector3Array) -> float:
	var placed := global_transform
	var size := placed.basis.get_scale().abs()
	var factor := size[size.max_axis_index()]
	var middle := placed * center
	var distance := INF
	for eye in eyes:
		distance = minf(distance, eye.distance_to(middle))
	var next := level
	while next < switches.size() and distance > switches[next].y * factor:
		next += 1
	while next > 0 and distance < switches[next - 1].x * factor:
		next -= 1
	if next != level:
		for node: Node3D in _nodes_of_levels[level]:
			node.visible = false
		level = next
		for node: Node3D in _nodes_of_levels[level]:
			node.visible = true
	var outward := switches[level].y * factor - distance if level < switches.size() else INF
	return minf(outward, distance - switches[level - 1].x * factor if level > 0 else INF)


## Looks at an object only when it has changed, or when the cameras have travelled far enough for it to switch.
class Watcher extends Node:
	const STEP_M := 0.01

	## How many times it has looked at an object.
	var looks := 0
	var changed := {}
	## Sets of objects, by the step of the travel at which they are due.
	var _due := {}
	var _travel_m := 0.0
	var _cameras := {}
	var _last_eyes := {}

	func _init(tree: SceneTree) -> void:
		name = "LodscopeWatcher"
		tree.root.add_child.call_deferred(self, false, INTERNAL_MODE_BACK)
		tree.node_added.connect(_note_camera)
		for camera in tree.root.find_children("*", "Camera3D", true, false):
			_note_camera(camera)
		# By then every script has moved its camera.
		RenderingServer.frame_pre_draw.connect(_update)

	func forget(object: Node3D) -> void:
		changed.erase(object)
		if _due.has(object._due_step):
			_due[object._due_step].erase(object)

	func _note_camera(node: Node) -> void:
		if node is Camera3D:
			_cameras[node.get_instance_id()] = true

	## Where each camera is that draws.
	func _eyes() -> Dictionary:
		var eyes := {}
		if Engine.is_editor_hint():
			var camera: Camera3D = Engine.get_singleton("EditorInterface").get_editor_viewport_3d().get_camera_3d()
			return {camera: camera.global_position}
		for id: int in _cameras.keys():
			var camera: Camera3D = instance_from_id(id)
			if camera == null or not camera.is_inside_tree():
				_cameras.erase(id)
			elif camera.is_current():
				eyes[camera] = camera.get_camera_transform().origin
		return eyes

	func _update() -> void:
		var eyes := _eyes()
		var is_cut := eyes.size() != _last_eyes.size() or not _last_eyes.has_all(eyes.keys())
		var moved_m := 0.0
		var eyes_of_worlds := {}
		for camera: Camera3D in eyes:
			moved_m = maxf(moved_m, eyes[camera].distance_to(_last_eyes.get(camera, eyes[camera])))
			eyes_of_worlds.get_or_add(camera.get_world_3d(), PackedVector3Array()).append(eyes[camera])
		_last_eyes = eyes
		if is_cut or moved_m > 0.0:
			var first := int(_travel_m / STEP_M)
			_travel_m += moved_m if is_finite(moved_m) else 0.0
			var last := int(_travel_m / STEP_M)
			for step: int in _due.keys() if is_cut or last - first > _due.size() else range(first, last + 1):
				if _due.has(step) and (is_cut or step <= last):
					changed.merge(_due[step])
					_due.erase(step)
		# A group that opens shows further objects.
		while changed:
			var objects := changed.keys()
			changed.clear()
			for object: Node3D in objects:
				_look_at_object(object, eyes_of_worlds)

	func _look_at_object(object: Node3D, eyes_of_worlds: Dictionary) -> void:
		forget(object)
		if not object.is_inside_tree() or not object.is_node_ready() or not object.is_visible_in_tree():
			return
		looks += 1
		var eyes: Variant = eyes_of_worlds.get(object.get_world_3d())
		var slack_m: float = INF if eyes == null else object._choose_level(eyes)
		object._due_step = int((_travel_m + minf(slack_m, 1e9)) / STEP_M)
		_due.get_or_add(object._due_step, {})[object] = true
