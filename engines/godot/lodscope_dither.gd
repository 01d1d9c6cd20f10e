# Draws meshes on a share of their pixels, with whatever materials they have.
#
# It goes through the RenderingServer only, so a script that reads or sets a node's materials meanwhile sees no change.
@tool
extends RefCounted

const STEPS := 16
## Fades use a material's dithered distance fade. Over a range this long, the true distance makes no difference.
const ENDLESS_M := 1e9
## The start of `fragment`, with the threshold of a 4 by 4 ordered dither.
const FRAGMENT := (
	"uniform float lodscope_share; void fragment() { { ivec2 lodscope_px = ivec2(FRAGCOORD.xy); "
	+ "ivec2 lodscope_bits = ivec2(lodscope_px.x ^ lodscope_px.y, lodscope_px.y); "
	+ "int lodscope_rank = (lodscope_bits.x & 1) * 8 + (lodscope_bits.y & 1) * 4 + (lodscope_bits.x & 2) "
	+ "+ (lodscope_bits.y & 2) / 2; if (float(lodscope_rank) >= lodscope_share * 16.0) { discard; } }"
)

static var _default := StandardMaterial3D.new()
static var _nothing: ShaderMaterial
static var _fragment := RegEx.create_from_string(r"void\s+fragment\s*\(\s*\)\s*\{")
static var _writes_alpha := RegEx.create_from_string(r"\bALPHA\s*\*?=")


## The visible meshes among `nodes` and their descendants.
static func meshes_below(nodes: Array) -> Array[MeshInstance3D]:
	var found: Array[MeshInstance3D] = []
	for node: Node in nodes:
		if node is Node3D and node.visible:
			if node is MeshInstance3D and node.mesh != null:
				found.append(node)
			found.append_array(meshes_below(node.get_children()))
	return found


## Draws `meshes` on `share` of their pixels, and without shadows, until `restore` is called.
static func apply(meshes: Array[MeshInstance3D], share: float) -> void:
	var step := roundi(share * STEPS)
	for node: Variant in meshes:
		if is_instance_valid(node):
			_override(node, _dithered.bind(step), RenderingServer.SHADOW_CASTING_SETTING_OFF)
			if node.cast_shadow == GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY:
				RenderingServer.instance_set_visible(node.get_instance(), false)


static func restore(meshes: Array[MeshInstance3D]) -> void:
	for node: Variant in meshes:
		if is_instance_valid(node):
			_override(node, Callable(), node.cast_shadow)
			RenderingServer.instance_set_visible(node.get_instance(), node.is_visible_in_tree())


## Overrides a node's materials in the renderer. With no valid `replacement`, it restores the node's materials.
static func _override(node: MeshInstance3D, replacement: Callable, shadows: int) -> void:
	var instance := node.get_instance()
	RenderingServer.instance_geometry_set_cast_shadows_setting(instance, shadows)
	RenderingServer.instance_geometry_set_material_override(instance, _rid(node.material_override, replacement))
	RenderingServer.instance_geometry_set_material_overlay(instance, _rid(node.material_overlay, replacement))
	for surface in node.get_surface_override_material_count():
		var material := node.get_surface_override_material(surface)
		if material == null and replacement.is_valid():
			material = node.mesh.surface_get_material(surface)
			material = material if material != null else _default
		RenderingServer.instance_set_surface_override_material(instance, surface, _rid(material, replacement))


static func _rid(material: Material, replacement: Callable) -> RID:
	if material == null:
		return RID()
	return (replacement.call(material) if replacement.is_valid() else material).get_rid()


## A dithered copy of a material, with its values for this frame.
static func _dithered(material: Material, step: int) -> Material:
	var copies := _kept_with(material)
	var frame := Engine.get_frames_drawn()
	if copies.has(step) and copies[step].frame == frame:
		return copies[step].material
	var shader: Shader = _dithered_shader(material.shader) if material is ShaderMaterial else null
	if shader == null and not _can_fade_by_distance(material):
		return _invisible()
	var copy: Material = copies[step].material if copies.has(step) else ClassDB.instantiate(material.get_class())
	copies[step] = {"material": copy, "frame": frame}
	var share := float(step) / STEPS
	var changes := {"next_pass": _dithered(material.next_pass, step) if material.next_pass != null else null}
	if shader != null:
		changes.shader = shader
	else:
		changes.distance_fade_mode = BaseMaterial3D.DISTANCE_FADE_OBJECT_DITHER
		changes.distance_fade_min_distance = -share * ENDLESS_M
		changes.distance_fade_max_distance = (1.0 - share) * ENDLESS_M
	for key: String in changes:
		if copy.get(key) != changes[key]:
			copy.set(key, changes[key])
	for property in material.get_property_list():
		var key: String = property.name
		var is_value: bool = property.usage & PROPERTY_USAGE_STORAGE and key != "script" and not key.begins_with("metadata/")
		if is_value and not changes.has(key) and not is_same(copy.get(key), material.get(key)):
			copy.set(key, material.get(key))
	if shader != null:
		copy.set_shader_parameter("lodscope_share", share)
	return copy


## A blended material would be twice as dense where both levels are drawn, so it switches at once, half way through the
## fade.
static func _can_fade_by_distance(material: Material) -> bool:
	return (
		material is BaseMaterial3D
		and material.transparency != BaseMaterial3D.TRANSPARENCY_ALPHA
		and material.blend_mode == BaseMaterial3D.BLEND_MODE_MIX
		and material.distance_fade_mode == BaseMaterial3D.DISTANCE_FADE_DISABLED
	)


## A dithered copy of a shader. Null if the shader blends, or if its `fragment` may be in an included file.
static func _dithered_shader(shader: Shader) -> Shader:
	if shader == null:
		return null
	var kept := _kept_with(shader)
	var code := shader.code
	if kept.get("code") == code:
		return kept.shader
	kept.code = code
	kept.shader = null
	var has_fragment := _fragment.search(code) != null
	var blends := _writes_alpha.search(code) != null and "ALPHA_SCISSOR" not in code and "ALPHA_HASH" not in code
	if not blends and (has_fragment or "#include" not in code):
		kept.shader = Shader.new()
		# Give the copy the original's path, so that its includes are found.
		kept.shader.set_path_cache(shader.resource_path)
		kept.shader.code = _fragment.sub(code, FRAGMENT, true) if has_fragment else code + "\n" + FRAGMENT + "}"
		for uniform: Dictionary in shader.get_shader_uniform_list():
			kept.shader.set_default_texture_parameter(uniform.name, shader.get_default_texture_parameter(uniform.name))
	return kept.shader


## A cache that lives as long as the resource, so that no shader is compiled twice. A copy of the resource starts with
## an empty one.
static func _kept_with(resource: Resource) -> Dictionary:
	if resource.get_meta("_lodscope_dither", {}).get("owner") != resource.get_instance_id():
		resource.set_meta("_lodscope_dither", {"owner": resource.get_instance_id()})
	return resource.get_meta("_lodscope_dither")


static func _invisible() -> Material:
	if _nothing == null:
		_nothing = ShaderMaterial.new()
		_nothing.shader = Shader.new()
		_nothing.shader.code = "shader_type spatial; render_mode unshaded; void fragment() { discard; }"
	return _nothing
