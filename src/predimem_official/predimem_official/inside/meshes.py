"""Coarser meshes, by vertex clustering."""

from __future__ import annotations

from typing import Any

import numpy as np


def cluster(vertices: Any, faces: Any, cell: float) -> tuple[Any, Any]:
    """Moves each vertex to the mean of its cell. Returns the vertices, and which faces still have an area."""
    cells = np.floor(vertices / cell).astype(np.int64)
    cells -= cells.min(axis=0)
    _, member, counts = np.unique(np.ravel_multi_index(cells.T, cells.max(axis=0) + 1), False, True, True)
    means = np.stack([np.bincount(member, column) for column in vertices.T], axis=1) / counts[:, None]
    corners = member[faces]
    return means[member], np.flatnonzero((corners != np.roll(corners, 1, axis=1)).all(axis=1))


def carry_texture(before: Any, after: Any, coordinates: Any) -> Any:
    """The texture coordinates, (faces, 3, 2), that keep the texture in place when the corners (faces, 3, 3) move."""
    gradient = np.linalg.pinv(before[:, 1:] - before[:, :1], 1e-3) @ (coordinates[:, 1:] - coordinates[:, :1])
    return coordinates + (after - before) @ gradient


def coarsen(model: Any, mesh: int, cell: float) -> None:
    """In place. The model is then good only for drawing."""
    first, count, texture = model.mesh_faceadr[mesh], model.mesh_facenum[mesh], model.mesh_texcoordadr[mesh]
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_face[first : first + count]
    moved, kept = cluster(vertices, faces, cell)
    if texture >= 0:
        if 3 * len(kept) > model.mesh_texcoordnum[mesh]:  # each corner needs its own
            return
        coordinates = model.mesh_texcoord[texture + model.mesh_facetexcoord[first + kept]]
        carried = carry_texture(vertices[faces[kept]], moved[faces[kept]], coordinates)
        model.mesh_texcoord[texture : texture + 3 * len(kept)] = carried.reshape(-1, 2)
        model.mesh_facetexcoord[first : first + len(kept)] = np.arange(3 * len(kept)).reshape(-1, 3)
    for table in (model.mesh_face, model.mesh_facenormal):
        table[first : first + len(kept)] = table[first + kept]
    vertices[:], model.mesh_facenum[mesh] = moved, len(kept)
