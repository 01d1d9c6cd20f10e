# Draws one level of an export in Godot, four times over at four turns. Arguments: the scene, its radius, the level, the picture.
extends SceneTree

const TURNS: Array[Vector3] = [Vector3(0, 0.3, 0), Vector3(0.5, 2.0, 0), Vector3(1.1, 4.0, 0.4), Vector3(0.2, 5.1, -1.0)]


func _initialize() -> void:
	var arguments := OS.get_cmdline_user_args()
	var view := SubViewport.new()
	view.size = Vector2i(320, 80)
	view.msaa_3d = Viewport.MSAA_4X
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(view)
	var camera := Camera3D.new()
	camera.position.z = 30.0
	camera.fov = rad_to_deg(2.0 * atan(1.25 / 30.0))
	camera.environment = Environment.new()
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color(0.4, 0.4, 0.4)
	view.add_child(camera)
	var sun := DirectionalLight3D.new()
	sun.rotation = Vector3(-0.6, -0.6, 0)
	view.add_child(sun)
	await process_frame
	for column in TURNS.size():
		var object: Node3D = load(arguments[0]).instantiate()
		object.basis = Basis.from_euler(TURNS[column]) / float(arguments[1])
		object.position = Vector3(column * 2.5 - 3.75, 0, 0) - object.basis * object.center
		object.forced_level = int(arguments[2])
		view.add_child(object)
	for frame in 4:
		await RenderingServer.frame_post_draw
	view.get_texture().get_image().save_png(arguments[3])
	quit()
