# Draws the frames that `tests/lodscope/fades.rs` describes. Argument: the picture to write.
extends SceneTree

const SHADER := """shader_type spatial;
uniform vec3 tint;
void fragment() { ALBEDO = vec3(0.0); EMISSION = tint * (NORMAL * 0.5 + 0.5); }"""


func _initialize() -> void:
	var view := SubViewport.new()
	view.size = Vector2i(128, 128)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(view)
	var camera := Camera3D.new()
	camera.set_orthogonal(8.0, 1.0, 20.0)
	camera.position.z = 10.0
	view.add_child(camera)
	var sun := DirectionalLight3D.new()
	sun.rotation.x = -PI / 4.0
	sun.shadow_enabled = true
	view.add_child(sun)
	var wall := MeshInstance3D.new()
	wall.mesh = QuadMesh.new()
	wall.transform = Transform3D(Basis.from_scale(Vector3.ONE * 9.0), Vector3(0, 0, -4))
	view.add_child(wall)
	var custom := ShaderMaterial.new()
	custom.shader = Shader.new()
	custom.shader.code = SHADER
	var tinted := StandardMaterial3D.new()
	tinted.disable_receive_shadows = true
	var objects: Array[Node3D] = []
	for x: float in [-2.0, 2.0]:
		objects.append(load("res://rock.tscn").instantiate())
		objects[-1].position = Vector3(x, 2, 0)
		view.add_child(objects[-1])
	var meshes := objects.map(func(object: Node3D) -> Array: return object.find_children("*", "MeshInstance3D"))
	for level in 2:
		meshes[0][level].material_override = custom
		meshes[1][level].set_surface_override_material(0, tinted)
	var qualities: Array = JSON.parse_string(FileAccess.get_file_as_string("res://qualities.json"))
	var strip := Image.create_empty(128, 128 * 26, false, Image.FORMAT_RGB8)
	# The colours change after the first round, when the fade has made its copies of the materials.
	for color: Color in [Color.RED, Color.CYAN]:
		tinted.albedo_color = color
		custom.set_shader_parameter("tint", Vector3(color.g, color.r, color.b))
		for frame in range(-2, 26):
			await process_frame
			objects[0].quality = qualities[int(frame in range(1, 14))]
			await RenderingServer.frame_post_draw
			assert(meshes[0][0].material_override == custom and meshes[1][1].get_active_material(0) == tinted)
			var image := view.get_texture().get_image()
			image.convert(Image.FORMAT_RGB8)
			strip.blit_rect(image, Rect2i(0, 0, 128, 128), Vector2i(0, 128 * frame))
	strip.save_png(OS.get_cmdline_user_args()[0])
	quit()
