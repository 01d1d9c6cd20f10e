"""Prints what Pixar's library finds in a USD file, as JSON. Arguments: the file, and a time code to pose it at."""

import json
import sys

import numpy as np
from pxr import Usd, UsdGeom, UsdShade, UsdSkel, UsdValidation


def posed_points(mesh, cache, time):
    points = mesh.GetPointsAttr().Get(time)
    matrix = mesh.ComputeLocalToWorldTransform(time)
    root = UsdSkel.Root.Find(mesh.GetPrim())
    if root:
        cache.Populate(root, Usd.TraverseInstanceProxies())
        skinning = cache.GetSkinningQuery(mesh.GetPrim())
        if skinning and skinning.HasJointInfluences():
            skeleton = UsdSkel.BindingAPI(mesh).GetInheritedSkeleton()
            joints = cache.GetSkelQuery(skeleton).ComputeSkinningTransforms(time)
            assert skinning.ComputeSkinnedPoints(joints, points, time)
            matrix = skeleton.ComputeLocalToWorldTransform(time)
    matrix = np.array(matrix)
    return np.array(points) @ matrix[:3, :3] + matrix[3, :3]


def facts(stage, time):
    found = {"triangles": 0, "skinned": 0, "shapes": 0}
    materials, textures, points, cache = set(), set(), [], UsdSkel.Cache()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        mesh = UsdGeom.Mesh(prim)
        if not mesh or mesh.ComputePurpose() not in ("default", "render") or mesh.ComputeVisibility() == "invisible":
            continue
        found["triangles"] += sum(count - 2 for count in mesh.GetFaceVertexCountsAttr().Get(time))
        found["skinned"] += UsdSkel.BindingAPI(prim).GetJointWeightsAttr().HasValue()
        found["shapes"] += len(UsdSkel.BindingAPI(prim).GetBlendShapeTargetsRel().GetTargets())
        points.append(posed_points(mesh, cache, time))
        material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
        if material and material.ComputeSurfaceSource()[0].GetShaderId() == "UsdPreviewSurface":
            materials.add(material.GetPrim().GetName())
            files = (UsdShade.Shader(child).GetInput("file") for child in material.GetPrim().GetChildren())
            textures |= {file.Get().resolvedPath for file in files if file}
    points = np.concatenate(points) * UsdGeom.GetStageMetersPerUnit(stage)
    if UsdGeom.GetStageUpAxis(stage) == "Z":
        points = points[:, [0, 2, 1]] * [1, 1, -1]
    bounds = {"min": list(points.min(0)), "max": list(points.max(0))}
    return {**found, **bounds, "materials": sorted(materials), "textures": len(textures - {""})}


def faults(stage):
    # The wheel has no definitions of shaders, which that one check needs.
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    usable = [check for check in validators if not check.GetMetadata().name.endswith("ShaderSdrCompliance")]
    return [error.GetMessage() for error in UsdValidation.ValidationContext(usable).Validate(stage)]


def main():
    stage = Usd.Stage.Open(sys.argv[1])
    time = Usd.TimeCode(float(sys.argv[2])) if len(sys.argv) > 2 else Usd.TimeCode.EarliestTime()
    top = stage.GetDefaultPrim()
    stage.SetEditTarget(stage.GetSessionLayer())
    levels = []
    for name in (top and top.GetVariantSet("LOD").GetVariantNames()) or [""]:
        if name:
            top.GetVariantSet("LOD").SetVariantSelection(name)
        levels.append({"name": name, **facts(stage, time), "faults": faults(stage)})
    switches = top.GetCustomDataByKey("lodscope:levels") if top else None
    print(json.dumps({"levels": levels, "switches": switches}))


main()
