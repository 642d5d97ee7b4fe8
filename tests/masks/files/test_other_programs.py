"""labelme, COCO, CVAT, ImageJ and ImageScope's strokes, and the frame that each program counts in."""

import base64
import json
import tracemalloc
from itertools import groupby

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image
from pycocotools import mask as run_lengths
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import open_mask, read_mask
from epith_core.masks.files.writing import mask_files
from epith_core.orientation import Orientation

GRID = MaskGrid(Size(60, 40))
CORNERS = [[10, 5], [30, 5], [30, 15], [10, 15]]
BOX = np.zeros((40, 60), bool)
BOX[5:15, 10:30] = True


def runs(pixels):
    return [0] * bool(pixels[0]) + [len(list(run)) for _, run in groupby(pixels)]


def labelme(kind, points, size=(60, 40), **more):
    shape = {"label": "epithelium", "shape_type": kind, "points": points, **more}
    return "a.json", json.dumps({"shapes": [shape], "imageWidth": size[0], "imageHeight": size[1]})


def coco(segmentation):
    images = [{"id": 7, "file_name": "a.jpg", "width": 60, "height": 40}]
    annotations = [{"image_id": 7, "category_id": 1, "segmentation": segmentation}]
    return "a.json", json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "e"}]})


def cvat(shape):
    return "a.xml", f'<annotations><image name="a.jpg" width="60" height="40">{shape}</image></annotations>'


def imagescope(*strokes):
    vertices = ("".join(f'<Vertex X="{x:.1f}" Y="{y:.1f}"/>' for x, y in stroke) for stroke in strokes)
    regions = "".join(f'<Region Type="0"><Vertices>{each}</Vertices></Region>' for each in vertices)
    return "a.xml", f'<Annotations><Annotation Id="1"><Regions>{regions}</Regions></Annotation></Annotations>'


def roi(kind, **fields):
    return ImagejRoi(roitype=kind, left=10, top=5, right=30, bottom=15, **fields)


def arc(start, stop, count=30):
    angles = np.linspace(start, stop, count) * 2 * np.pi
    return np.stack([30 + 15 * np.cos(angles), 20 + 15 * np.sin(angles)], axis=1)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


PACKED = run_lengths.encode(np.asfortranarray(BOX, np.uint8))["counts"].decode()
PNG = base64.b64encode(cv2.imencode(".png", np.ones((10, 20), np.uint8))[1]).decode()
GEOJSON = "a.geojson", json.dumps({"type": "Polygon", "coordinates": [CORNERS]})
SAME_BOX = {
    "labelme polygon": labelme("polygon", CORNERS),
    "labelme rectangle": labelme("rectangle", [[30, 15], [10, 5]]),
    "labelme mask": labelme("mask", [[10, 5], [29, 14]], mask=PNG),
    "COCO polygon": coco([np.ravel(CORNERS).tolist()]),
    "COCO runs": coco({"size": [40, 60], "counts": runs(BOX.T.ravel())}),
    "COCO packed runs": coco({"size": [40, 60], "counts": PACKED}),
    "CVAT polygon": cvat('<polygon label="e" points="10,5;30,5;30,15;10,15"/><points label="e" points="1,1"/>'),
    "CVAT turned box": cvat('<box label="e" xtl="15" ytl="0" xbr="25" ybr="20" rotation="90"/>'),
    "CVAT mask": cvat(
        f'<mask label="e" rle="{str(runs(BOX[5:, 8:].ravel()))[1:-1]}" left="8" top="5" width="52" height="35"/>'
    ),
    "ImageJ rectangle": ("a.roi", roi(ROI_TYPE.RECT).tobytes()),
    "ImageJ polygon": ("a.roi", ImagejRoi.frompoints(CORNERS).tobytes()),
    "ImageScope polygon left open": imagescope(CORNERS),
}


@pytest.mark.parametrize("way", SAME_BOX)
def test_every_program_gives_the_same_box(saved, way):
    assert np.array_equal(read_mask(saved(*SAME_BOX[way]), GRID).read(), BOX)


@pytest.mark.parametrize(
    ("file", "area"),
    [
        (labelme("circle", [[30, 20], [30, 35]]), np.pi * 225),
        (cvat('<ellipse label="e" cx="30" cy="20" rx="20" ry="10"/>'), np.pi * 200),
        (("a.roi", roi(ROI_TYPE.OVAL).tobytes()), np.pi * 50),
        (imagescope(arc(0, 0.24), arc(0.75, 0.5), arc(0.25, 0.5), arc(0.76, 0.99)), np.pi * 225),
        (imagescope(arc(0, 0.9)), np.pi * 225),
    ],
)
def test_round_shapes_have_their_area(saved, file, area):
    assert read_mask(saved(*file), GRID).read().sum() == pytest.approx(area, rel=0.03)


@pytest.mark.parametrize("strokes", [[arc(0, 0.5)], [arc(0, 0.25), arc(0.25, 0.5)]])
def test_strokes_that_do_not_come_round_are_lines(saved, strokes):
    with pytest.raises(InputError, match="has only points and lines"):
        read_mask(saved(*imagescope(*strokes)), GRID)


def test_selections_that_nobody_named_are_one_class(tmp_path):
    roiwrite(tmp_path / "RoiSet.zip", [ImagejRoi.frompoints(np.add(CORNERS, shift)) for shift in (0, 20)])
    assert read_mask(tmp_path / "RoiSet.zip", GRID).read().sum() == 400


def test_a_roi_set_keeps_holes_and_counts_its_lines(tmp_path):
    path = [0, 10, 5, 1, 30, 5, 1, 30, 15, 1, 10, 15, 4, 0, 12, 7, 1, 14, 7, 1, 14, 9, 1, 12, 9, 4]
    ring = roi(ROI_TYPE.RECT, multi_coordinates=np.array(path, np.float32), shape_roi_size=len(path), name="gland")
    other = ImagejRoi.frompoints(np.add(CORNERS, 20), name="gland-1")
    roiwrite(tmp_path / "RoiSet.zip", [ring, other, roi(ROI_TYPE.LINE, name="0010-0020")])
    assert read_mask(tmp_path / "RoiSet.zip", GRID).read().astype(bool).sum() == 396
    assert open_mask(tmp_path / "RoiSet.zip").check(GRID) == ["RoiSet.zip: points and lines passed over: 1."]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (coco({"size": [40, 60], "counts": [5, 5]}), "does not hold COCO"),
        (coco({"size": [40, 60], "counts": "55"}), "does not hold COCO"),
        (coco([]), "has only boxes without an outline"),
        (labelme("polygon", CORNERS, size=(120, 80)), "drawn on an image of 120 × 80"),
        (labelme("spline", CORNERS), "does not hold"),
        (("a.roi", b"not a selection"), "is damaged"),
        (("a.xml", '<!DOCTYPE a [<!ATTLIST Vertex Z CDATA "0">]><Annotations/>'), "has a document type"),
    ],
)
def test_what_cannot_be_right_is_refused(saved, file, cause):
    with pytest.raises(InputError, match=cause):
        read_mask(saved(*file), GRID)


def test_xml_takes_less_memory_than_its_tree_would(saved):
    path = saved(*imagescope(arc(0, 1, 10_000) * 1000))
    open_mask(saved("warm.xml", imagescope(CORNERS)[1]))
    tracemalloc.start()
    open_mask(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 200  # A tree of elements takes over 400 bytes a vertex.


TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    8: Image.Transpose.ROTATE_90,
}


@pytest.mark.parametrize("tag", TURNS)
def test_each_program_is_read_and_written_in_its_own_frame(saved, tmp_path, tag):
    upright = np.asarray(Image.fromarray(BOX).transpose(TURNS[tag]))
    grid = MaskGrid(Size(*upright.shape[::-1]), orientation=Orientation(tag))
    for unturned in GEOJSON, SAME_BOX["ImageJ polygon"]:
        assert np.array_equal(read_mask(saved(*unturned), grid).read(), upright)
    (file,) = mask_files("out", read_mask(saved(*GEOJSON), grid), grid, "geojson")
    assert shapely.from_geojson(file.save_in(tmp_path).read_text()).bounds == (10, 5, 30, 15)
    assert read_mask(saved(*labelme("polygon", CORNERS, grid.image_size)), grid).read()[5:15, 10:30].all()


def test_a_mask_picture_is_turned_if_it_fits_only_so_and_else_as_the_user_says(tmp_path):
    Image.fromarray(BOX).save(path := tmp_path / "a.png")
    quarter = MaskGrid(Size(40, 60), orientation=Orientation(6))
    assert np.array_equal(read_mask(path, quarter).read(), np.rot90(BOX, -1))
    assert "is turned with it" in open_mask(path).check(quarter)[0]
    half, switched = (MaskGrid(Size(60, 40), orientation=Orientation(3), prefers_unturned=way) for way in (False, True))
    assert "is taken as upright" in open_mask(path).check(half)[0]
    assert np.array_equal(read_mask(path, half).read(), BOX)
    assert np.array_equal(read_mask(path, switched).read(), np.rot90(BOX, 2))
