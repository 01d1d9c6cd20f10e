# Draws each level of the generated vehicle as it is, and after each of three things that a game's script does to it.
# It writes LEVEL_ACTION.png, and prints the number of levels. Argument: the folder for the pictures.
extends SceneTree


## By the names of level 0, as a script would. A level's own nodes and materials are never looked for.
func act(object: Node3D, action: String) -> void:
	match action:
		"turn":
			object.find_child("Turret").rotate_y(PI / 2.0)
		"hide":
			object.find_child("Wheel1").hide()
	var hull: Mesh = object.find_child("Hull_LOD0").mesh
	for surface in hull.get_surface_count():
		var material: BaseMaterial3D = hull.surface_get_material(surface)
		if material.resource_name == "Paint":
			material.albedo_color = Color.RED if action == "tint" else Color.GREEN


func _initialize() -> void:
	var view := SubViewport.new()
	view.size = Vector2i(96, 96)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(view)
	var camera := Camera3D.new()
	camera.fov = 12.0
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.environment.background_color = Color.WHITE
	camera.environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
	camera.environment.ambient_light_color = Color.WHITE
	view.add_child(camera)
	await process_frame
	camera.look_at_from_position(Vector3(0, 14, 26), Vector3.ZERO)
	var scene: PackedScene = load("res://vehicle.tscn")
	var level := 0
	var levels := 1
	while level < levels:
		for action: String in ["rest", "turn", "hide", "tint"]:
			var object: Node3D = scene.instantiate()
			levels = object.switches.size() + 1
			object.forced_level = level
			view.add_child(object)
			act(object, action)
			for frame in 3:
				await RenderingServer.frame_post_draw
			assert(object.level == level)
			view.get_texture().get_image().save_png("%s/%d_%s.png" % [OS.get_cmdline_user_args()[0], level, action])
			object.free()
		level += 1
	print(levels)
	quit()
