"""decimate SOURCE FOLDER COUNT... writes FOLDER/COUNT.obj; measure SOURCE LEVEL runs the Hausdorff filter both ways.

Prints the seconds spent in the filters.
"""

import sys
import time

import pymeshlab

job, source, other, *counts = sys.argv[1:]
seconds = 0.0
for count in counts or [None]:
    meshes = pymeshlab.MeshSet()
    meshes.load_new_mesh(source)
    if job == "decimate":
        start = time.perf_counter()
        meshes.meshing_decimation_quadric_edge_collapse(targetfacenum=int(count))
        seconds += time.perf_counter() - start
        meshes.save_current_mesh(f"{other}/{count}.obj")
    else:
        samples = meshes.current_mesh().face_number()
        meshes.load_new_mesh(other)
        start = time.perf_counter()
        for sampled, target in ((0, 1), (1, 0)):
            meshes.get_hausdorff_distance(
                sampledmesh=sampled, targetmesh=target, samplevert=False, sampleface=True, samplenum=samples
            )
        seconds += time.perf_counter() - start
print(seconds)
