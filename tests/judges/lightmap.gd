# Gives level 0 of rock.tscn the green half of a lightmap, as a bake would, and prints how green each level is.
extends SceneTree


func _initialize() -> void:
	var view := SubViewport.new()
	view.size = Vector2i(32, 32)
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	root.add_child(view)
	var camera := Camera3D.new()
	camera.position.z = 3.0
	view.add_child(camera)
	var object: Node3D = load("res://rock.tscn").instantiate()
	view.add_child(object)
	await process_frame
	var image := Image.create_empty(64, 64, false, Image.FORMAT_RGBAH)
	image.fill(Color.RED)
	image.fill_rect(Rect2i(32, 0, 32, 64), Color.GREEN)
	var layers := Texture2DArray.new()
	layers.create_from_images([image])
	var lightmap := LightmapGI.new()
	var data := LightmapGIData.new()
	data.lightmap_textures = [layers]
	data.add_user("../%s" % view.get_path_to(object.find_child("Rock_LOD0")), Rect2(0.6, 0, 0.3, 1), 0, -1)
	lightmap.light_data = data
	view.add_child(lightmap)
	var greens := []
	for level: int in object.switches.size() + 1:
		object.forced_level = level
		for frame in 3:
			await RenderingServer.frame_post_draw
		greens.append(view.get_texture().get_image().get_pixel(16, 16).g)
	print(JSON.stringify(greens))
	quit()
