# Flies a camera round exports in Godot, and prints what the engine drew at each stop.
# The project has flights.json, as `tests/lodscope/flights.rs` writes it.
extends SceneTree

var view := SubViewport.new()
var camera := Camera3D.new()
var object_script: GDScript = load("res://lodscope_lod.gd")
var other_view := SubViewport.new()
var other_camera := Camera3D.new()


func vector(numbers: Array) -> Vector3:
	return Vector3(numbers[0], numbers[1], numbers[2])


func drawn(kind: Viewport.RenderInfoType) -> int:
	return view.get_render_info(kind, Viewport.RENDER_INFO_PRIMITIVES_IN_FRAME)


func count(object: Node, type: String) -> int:
	return object.find_children("*", type, true, false).size()


func aim(lens: Camera3D, at: Dictionary, flight: Dictionary) -> void:
	var far: float = vector(at.eye).distance_to(vector(flight.target)) + flight.radius * 8.0
	lens.get_viewport().size = Vector2i.ONE * int(at.side_px)
	if at.view_height == null:
		lens.set_perspective(at.fov_deg, far * 1e-3, far)
	else:
		lens.set_orthogonal(at.view_height, far * 1e-3, far)
	lens.look_at_from_position(vector(at.eye), vector(flight.target))


func fly(flight: Dictionary) -> Dictionary:
	var object: Node3D = load("res://" + flight.scene).instantiate()
	view.add_child(object)
	await RenderingServer.frame_post_draw
	object.scale = Vector3.ONE * flight.scale
	var result := {"triangles": [], "shadows": [], "clips": 0, "lack_mipmaps": 0}
	var types := {"skeletons": "Skeleton3D", "colliders": "CollisionShape3D", "lights": "Light3D", "occluders": "OccluderInstance3D"}
	for key: String in types:
		result[key] = count(object, types[key])
	var all := object.find_children("*", "", true, false).map(func(node: Node) -> Variant: return node.get_meta("extras", {}).get("loot"))
	result.loot = all.filter(func(loot: Variant) -> bool: return loot != null)
	for player: AnimationPlayer in object.find_children("*", "AnimationPlayer", true, false):
		result.clips += player.get_animation_list().size()
		player.play(player.get_animation_list()[0])
	for mesh: MeshInstance3D in object.find_children("*", "MeshInstance3D", true, false):
		var material: BaseMaterial3D = mesh.mesh.surface_get_material(0)
		if material and material.albedo_texture and not material.albedo_texture.get_image().has_mipmaps():
			result.lack_mipmaps += 1
	var target := vector(flight.target)
	var spot := SpotLight3D.new()
	spot.shadow_enabled = true
	spot.spot_range = flight.radius * 20.0
	view.add_child(spot)
	for stop: Dictionary in flight.stops:
		await process_frame
		object_script.quality = stop.quality
		if "forced_level" in object:
			var forced_level: int = -1 if stop.forced_level == null else stop.forced_level
			if forced_level != object.forced_level:
				object.forced_level = forced_level
		aim(camera, stop.cameras[0], flight)
		other_camera.current = stop.cameras.size() > 1
		aim(other_camera, stop.cameras[-1], flight)
		# A light that stands still keeps its shadow map.
		spot.look_at_from_position(target + Vector3(randf() * 0.1, 3.0, 3.0) * flight.radius, target)
		await RenderingServer.frame_post_draw
		result.triangles.append(drawn(Viewport.RENDER_INFO_TYPE_VISIBLE))
		result.shadows.append(drawn(Viewport.RENDER_INFO_TYPE_SHADOW))
	object.free()
	spot.free()
	return result


## How many objects the script looks at in a frame: with the camera still, at a run, and in a slow zoom.
func crowd(flight: Dictionary) -> Array:
	var scene: PackedScene = load("res://" + flight.scene)
	var holder := Node3D.new()
	for index in 10000:
		var object: Node3D = scene.instantiate()
		object.position = Vector3(index % 100 - 50, 0, floor(index / 100.0) - 50) * 5.0
		holder.add_child(object)
	view.add_child(holder)
	view.size = Vector2i(32, 1080)
	camera.set_perspective(60.0, 0.1, 10.0)
	holder.get_child(0).quality = 1.0
	camera.look_at_from_position(Vector3(0, 20, 0), Vector3(0, 40, 1))
	var watcher: Node = holder.get_child(0)._watcher
	var looks := []
	for step: Vector2 in [Vector2.ZERO, Vector2.ZERO, Vector2(0.1, 0.0), Vector2(0.0, 0.1)]:
		var before: int = watcher.looks
		for frame in 60:
			await process_frame
			camera.position.x += step.x
			camera.fov += step.y
			await RenderingServer.frame_post_draw
		looks.append((watcher.looks - before) / 60.0)
	holder.free()
	return looks.slice(1)


## The heights that the script takes a window to draw at.
func window_heights_px(watcher: Node) -> Array:
	var heights := []
	var lens := Camera3D.new()
	root.add_child(lens)
	root.size = Vector2i(400, 400)
	root.content_scale_size = Vector2i(100, 100)
	var modes := [Window.CONTENT_SCALE_MODE_CANVAS_ITEMS, Window.CONTENT_SCALE_MODE_VIEWPORT, Window.CONTENT_SCALE_MODE_DISABLED]
	for mode: Window.ContentScaleMode in modes:
		root.content_scale_mode = mode
		root.scaling_3d_scale = 0.5 if mode == modes[2] else 1.0
		await RenderingServer.frame_post_draw
		heights.append(watcher._views()[lens.get_instance_id()].height_px)
	return heights


func _initialize() -> void:
	view.size = Vector2i(32, 32)
	view.positional_shadow_atlas_size = 256
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.disable_3d = true
	root.add_child(view)
	view.add_child(camera)
	root.add_child(other_view)
	other_view.add_child(other_camera)
	await process_frame
	var flights: Array = JSON.parse_string(FileAccess.get_file_as_string("res://flights.json"))
	var results := []
	for flight: Dictionary in flights:
		results.append(await fly(flight))
	results[0]["looks"] = await crowd(flights[4])
	results[0]["heights_px"] = await window_heights_px(object_script._watcher)
	print(JSON.stringify(results))
	quit()
