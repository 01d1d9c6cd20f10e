# Shows one level of an object that lodscope exported. It needs Godot 4.4 or later.
#
# Visibility ranges cannot do this: they go by distance alone, each mesh decides for itself, and spot and omni lights
# ignore them.
@tool
extends Node3D

const Watcher = preload("lodscope_watcher.gd")
const Dither = preload("lodscope_dither.gd")
## A jump to more than this many times past a switch, as in a camera cut or a scope's zoom, is not faded.
const FARTHEST_FADED := 2.0

## Multiplies every switch's distance, of every object. Over 1 keeps detail longer.
static var quality: float:
	get:
		return ProjectSettings.get_setting(Watcher.QUALITY, 1.0)
	set(value):
		ProjectSettings.set_setting(Watcher.QUALITY, value)

static var _watcher: Watcher

## This level is shown whatever the cameras do. -1 lets the cameras choose.
@export var forced_level := -1:
	set(value):
		forced_level = value
		_ask_for_look()
## How long a level takes to dither into the next. 0 is a hard cut.
@export var fade_s := 0.0
@export_group("From lodscope")
## The centre of the bounding sphere, which distances are measured to.
@export var center := Vector3.ZERO
@export var radius := 0.0
## For each switch, on the screen that it was tuned for: the distances at which it is undone and made.
@export var switches := PackedVector2Array()
## For each switch, on any screen: its distance, pixel size, view height and orthographic height.
@export var limits := PackedVector4Array()
## Whether the last switch culls the object.
@export var has_cull := false
@export var impostor_material: ShaderMaterial

## The level that is shown. One past the last means that the object is culled.
var level := 0

var _nodes_of_levels: Array[Array] = []
var _was_drawn := false
## The level that is fading out, or -1.
var _leaving := -1
var _faded_share := 0.0
var _dithered_level := -1
var _dithered: Array[MeshInstance3D] = []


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
			for index in range(limits.size(), switches.size()):
				limits.append(Vector4(switches[index].x, 0.0, 0.0, INF))
			for index in switches.size() + 1:
				_nodes_of_levels.append([])
			_collect(self)
			set_notify_transform(true)
		NOTIFICATION_TRANSFORM_CHANGED:
			_ask_for_look()
		NOTIFICATION_ENTER_TREE, NOTIFICATION_VISIBILITY_CHANGED:
			_was_drawn = false
			_end_fade()
			_ask_for_look()
		NOTIFICATION_EXIT_TREE:
			if is_instance_valid(_watcher):
				_watcher.forget(self)
				_watcher.fading.erase(self)


func _ask_for_look() -> void:
	if not is_inside_tree():
		return
	if not is_instance_valid(_watcher):
		_watcher = Watcher.new()
		_watcher.start(get_tree())
	_watcher.changed[self] = true


func _collect(parent: Node) -> void:
	for node in parent.get_children():
		var marks: Variant = node.get_meta("extras", {})
		if marks is Dictionary and marks.has("lodscope_level"):
			_prepare(node, marks)
		elif not node.has_method("_choose_level"):
			_collect(node)


func _prepare(node: Node3D, marks: Dictionary) -> void:
	var level_index := int(marks.lodscope_level)
	_nodes_of_levels[level_index].append(node)
	node.visible = level_index == level
	if node is not MeshInstance3D:
		return
	# The importer's own levels would add errors that were never measured.
	node.lod_bias = 1e9
	match marks.get("lodscope_role"):
		"shadow":
			node.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY
			node.gi_mode = GeometryInstance3D.GI_MODE_DISABLED
		"shadowless":
			node.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
		"impostor":
			var baked: BaseMaterial3D = node.mesh.surface_get_material(0)
			impostor_material.set_shader_parameter("color_map", baked.albedo_texture)
			impostor_material.set_shader_parameter("shape_map", baked.ao_texture)
			impostor_material.set_shader_parameter("surface_map", baked.roughness_texture)
			impostor_material.set_shader_parameter("glow_map", baked.emission_texture)
			node.material_override = impostor_material
			# The quad turns to face the eye, so its bounds must cover every orientation.
			node.custom_aabb = AABB(-Vector3.ONE * 1.5, Vector3.ONE * 3.0)


## The least, over all views, of a view's distance over the switch's. Each view is (scaled distance, focal length in
## screen heights or 0 if orthographic, height in pixels).
func _margin(index: int, views: PackedVector3Array) -> float:
	var limit := limits[index]
	var least := INF
	for view in views:
		var by_error := limit.y * view.z
		if view.y == 0.0:
			least = minf(least, view.x / maxf(limit.w, by_error))
		else:
			by_error = radius + by_error * view.y if by_error > 0.0 else 0.0
			least = minf(least, view.x / maxf(limit.x, maxf(by_error, limit.z * view.y)))
	# The cull may be nearer than a level's switch.
	return maxf(least, _margin(limits.size() - 1, views)) if has_cull and index < limits.size() - 1 else least


## The factor by which the views are inside a level's range. Under 1, they are outside it.
func _room(level_index: int, views: PackedVector3Array) -> float:
	var inward := _margin(level_index - 1, views) if level_index > 0 else INF
	if level_index == switches.size():
		return inward
	return minf(inward, switches[level_index].y / switches[level_index].x / _margin(level_index, views))


## Chooses the level. Returns how far an eye can move, and how much the logarithm of a zoom can change, before the
## choice may change.
func _choose_level(cameras: Array, bias: float) -> Vector2:
	var was_drawn := _was_drawn
	_was_drawn = true
	if forced_level >= 0 or cameras.is_empty():
		_show(clampi(forced_level, 0, switches.size()), false)
		return Vector2.INF
	var placed := global_transform
	var size := placed.basis.get_scale().abs()
	var factor := size[size.max_axis_index()] * bias
	var middle := placed * center
	var views := PackedVector3Array()
	var nearest_m := INF
	for camera: Watcher.View in cameras:
		if camera.is_orthographic:
			views.append(Vector3(1.0 / camera.zoom / factor, 0.0, camera.height_px))
		else:
			var distance_m := camera.eye.distance_to(middle)
			nearest_m = minf(nearest_m, distance_m)
			views.append(Vector3(distance_m / factor, camera.zoom, camera.height_px))
	var room := _room(level, views)
	if room < 1.0:
		var next := level
		while next < switches.size() and _margin(next, views) > switches[next].y / switches[next].x:
			next += 1
		while next > 0 and _margin(next - 1, views) < 1.0:
			next -= 1
		_show(next, was_drawn and room * FARTHEST_FADED >= 1.0)
		room = _room(level, views)
	# Eyes move more than lenses zoom, so movement gets more of the slack.
	return Vector2(nearest_m * (1.0 - pow(room, -0.75)), log(room) * 0.25)


func _show(next: int, may_fade: bool) -> void:
	if next == level:
		return
	var share := 1.0 - _faded_share if next == _leaving else 0.0
	_end_fade()
	if may_fade and fade_s > 0.0 and not Engine.is_editor_hint():
		_leaving = level
		_faded_share = share
		_watcher.fading[self] = true
	else:
		_set_shown(level, false)
	level = next
	_set_shown(level, true)


func _set_shown(level_index: int, is_shown: bool) -> void:
	for node: Node3D in _nodes_of_levels[level_index]:
		node.visible = is_shown


## The new level dithers in, and then the old one dithers out. So one level is always whole, and casts the shadow.
## Returns whether the fade goes on.
func _advance_fade(step_s: float) -> bool:
	_faded_share += step_s / fade_s
	if _leaving < 0 or _faded_share >= 1.0:
		_end_fade()
		return false
	_dither(level if _faded_share < 0.5 else _leaving)
	Dither.apply(_dithered, 1.0 - absf(_faded_share * 2.0 - 1.0))
	return true


func _dither(level_index: int) -> void:
	if level_index != _dithered_level:
		Dither.restore(_dithered)
		_dithered_level = level_index
		_dithered = Dither.meshes_below(_nodes_of_levels[level_index] if level_index >= 0 else [])


func _end_fade() -> void:
	if _leaving >= 0:
		_dither(-1)
		_set_shown(_leaving, false)
		_leaving = -1
