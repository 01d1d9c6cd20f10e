# Makes an object choose its level only when it has changed, or the cameras have changed enough for it to switch.
@tool
extends Node

const Lightmap = preload("lodscope_lightmap.gd")
const QUALITY := "lodscope/quality"
## The longest time step of a fade, so that one slow frame does not skip it.
const LONGEST_STEP_S := 0.05

## How many times an object has been made to choose its level.
var looks := 0
var changed := {}
var fading := {}

var _by_travel := Schedule.new(0.01)
var _by_zoom := Schedule.new(0.002)
var _cameras := {}
## The light data that was last shared with the levels, by each LightmapGI's instance id.
var _lightmaps := {}
var _last_views := {}
var _last_quality := 1.0
var _was_baking := false


func start(tree: SceneTree) -> void:
	name = "LodscopeWatcher"
	tree.root.add_child.call_deferred(self, false, INTERNAL_MODE_BACK)
	tree.node_added.connect(_note)
	for type: String in ["Camera3D", "LightmapGI"]:
		for node in tree.root.find_children("*", type, true, false):
			_note(node)
	# Just before drawing, every script has moved its camera.
	RenderingServer.frame_pre_draw.connect(_update)


func forget(object: Node3D) -> void:
	changed.erase(object)
	_by_travel.forget(object)
	_by_zoom.forget(object)


func _note(node: Node) -> void:
	if node is Camera3D:
		_cameras[node.get_instance_id()] = true
	elif node is LightmapGI:
		_lightmaps[node.get_instance_id()] = null


## The nodes whose instance ids are the keys of `ids`. It erases any that have left the tree.
func _present(ids: Dictionary) -> Array[Node]:
	var nodes: Array[Node] = []
	for id: int in ids.keys():
		var node: Node = instance_from_id(id)
		if node != null and node.is_inside_tree():
			nodes.append(node)
		else:
			ids.erase(id)
	return nodes


## A view for each camera that draws, or for each of its eyes in XR.
func _views() -> Dictionary:
	var cameras := _present(_cameras).filter(func(camera: Camera3D) -> bool: return camera.is_current())
	if Engine.is_editor_hint():
		var panes := range(4).map(Engine.get_singleton("EditorInterface").get_editor_viewport_3d)
		panes = panes.filter(func(pane: SubViewport) -> bool: return pane.get_parent().is_visible_in_tree())
		cameras = panes.map(func(pane: SubViewport) -> Camera3D: return pane.get_camera_3d())
	var views := {}
	for camera: Camera3D in cameras:
		var viewport := camera.get_viewport()
		var headset := XRServer.primary_interface
		if viewport.use_xr and headset != null:
			var size_px := headset.get_render_target_size()
			for eye in headset.get_view_count():
				var projection := headset.get_projection_for_view(eye, size_px.aspect(), camera.near, camera.far)
				views[[camera.get_instance_id(), eye]] = View.new(camera, projection, size_px.y)
		else:
			# A window that stretches its 2D still draws its 3D at its true size.
			var size_px := viewport.get_visible_rect().size * viewport.get_stretch_transform().get_scale()
			views[camera.get_instance_id()] = View.new(camera, camera.get_camera_projection(), size_px.y)
	return views


## Returns whether level 0 must be shown, since a LightmapGI bakes only what is visible.
func _update_lightmaps() -> bool:
	var nodes := _present(_lightmaps)
	if Engine.is_editor_hint():
		return not nodes.is_empty()
	for node: LightmapGI in nodes:
		if node.light_data != _lightmaps[node.get_instance_id()]:
			_lightmaps[node.get_instance_id()] = node.light_data
			Lightmap.share(node)
	return false


func _update() -> void:
	var is_baking := _update_lightmaps()
	var views := {} if is_baking else _views()
	var quality: float = maxf(ProjectSettings.get_setting(QUALITY, 1.0), 1e-6)
	var is_cut := views.size() != _last_views.size() or is_baking != _was_baking
	var moved_m := 0.0
	var zoomed := 0.0
	var views_of_worlds := {}
	for key: Variant in views:
		var view: View = views[key]
		var last: View = _last_views.get(key)
		views_of_worlds.get_or_add(view.world, []).append(view)
		if last == null or last.world != view.world or last.is_orthographic != view.is_orthographic:
			is_cut = true
		else:
			moved_m = maxf(moved_m, view.eye.distance_to(last.eye))
			zoomed = maxf(zoomed, absf(log(view.zoom / last.zoom)) + absf(log(view.height_px / last.height_px)))
	_by_travel.advance(INF if is_cut else moved_m, changed)
	_by_zoom.advance(zoomed + absf(log(quality / _last_quality)), changed)
	_last_views = views
	_last_quality = quality
	_was_baking = is_baking
	# Loop, since a group that switches to its near level shows more objects.
	while changed:
		var objects := changed.keys()
		changed.clear()
		for object: Node3D in objects:
			_look(object, views_of_worlds, quality)
	if fading:
		# Fade in real time, or a paused game would stay half faded.
		var step_s := get_process_delta_time() / Engine.time_scale if Engine.time_scale > 0.0 else INF
		for object: Node3D in fading.keys():
			if not object._advance_fade(minf(step_s, LONGEST_STEP_S)):
				fading.erase(object)


func _look(object: Node3D, views_of_worlds: Dictionary, quality: float) -> void:
	forget(object)
	if not object.is_inside_tree() or not object.is_node_ready() or not object.is_visible_in_tree():
		return
	looks += 1
	var slack: Vector2 = object._choose_level(views_of_worlds.get(object.get_world_3d(), []), quality)
	_by_travel.add(object, slack.x)
	_by_zoom.add(object, slack.y)


class View:
	var world: World3D
	var eye: Vector3
	var is_orthographic: bool
	## The screen heights that a metre spans, at a distance of one metre if the view is perspective.
	var zoom: float
	var height_px: float

	func _init(camera: Camera3D, projection: Projection, output_px: float) -> void:
		world = camera.get_world_3d()
		eye = camera.get_camera_transform().origin
		is_orthographic = projection.is_orthogonal()
		zoom = absf(projection.y.y) / 2.0
		height_px = maxf(output_px * camera.get_viewport().scaling_3d_scale, 1.0)


## Holds objects until the cameras' accumulated change reaches each one's slack.
class Schedule:
	var _step_size: float
	var _total := 0.0
	## Sets of objects, keyed by the step at which they are due.
	var _due := {}
	var _steps := {}

	func _init(step_size: float) -> void:
		_step_size = step_size

	func add(object: Node3D, slack: float) -> void:
		var step := int((_total + (slack if slack < 1e9 else 1e9)) / _step_size)
		_steps[object] = step
		_due.get_or_add(step, {})[object] = true

	func forget(object: Node3D) -> void:
		_due.get(_steps.get(object), {}).erase(object)
		_steps.erase(object)

	## Moves the objects that have become due to `into`. A change that is not finite makes all of them due.
	func advance(change: float, into: Dictionary) -> void:
		if change == 0.0:
			return
		var is_cut := not is_finite(change)
		var first := int(_total / _step_size)
		_total += 0.0 if is_cut else change
		var last := int(_total / _step_size)
		for step: int in _due.keys() if is_cut or last - first > _due.size() else range(first, last + 1):
			if _due.has(step) and (is_cut or step <= last):
				into.merge(_due[step])
				_due.erase(step)
