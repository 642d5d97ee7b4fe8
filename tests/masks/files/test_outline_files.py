import json

import numpy as np
import pytest
import shapely

from epith_core.errors import InputError
from epith_core.geometry import Box, Size
from epith_core.masks.files import opening
from epith_core.masks.files.classes import ClassRoles, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import open_mask, read_mask
from epith_core.masks.files.writing import mask_files
from epith_core.masks.mask import IGNORED, UNREVIEWED
from epith_core.masks.raster import Raster

GRID = MaskGrid(Size(200, 160))
TUMOUR = ClassRoles({"tumor": Role.EPITHELIUM})


def square(left, top, side):
    return [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]


def feature(coordinates, name="Tumor", kind="Polygon", **properties):
    properties = {"classification": {"name": name}, **properties}
    return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}


def region(points, kind=0, negative=0):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
    return f'<Region Type="{kind}" NegativeROA="{negative}"><Vertices>{vertices}</Vertices></Region>'


def imagescope(*regions):
    return f'<Annotations><Annotation Id="1" Name=""><Regions>{"".join(regions)}</Regions></Annotation></Annotations>'


def asap(points, order=None):
    places = order or range(len(points))
    coordinates = "".join(f'<Coordinate Order="{i}" X="{points[i][0]}" Y="{points[i][1]}"/>' for i in places)
    return (
        '<ASAP_Annotations><Annotations><Annotation Type="Polygon" PartOfGroup="None">'
        f"<Coordinates>{coordinates}</Coordinates></Annotation></Annotations></ASAP_Annotations>"
    )


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / ("a.xml" if isinstance(content, str) else "a.geojson")
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        return path

    return save


NEW = feature([square(10, 20, 100)], objectType="annotation")
OLD = {**feature([square(10, 20, 100)], object_type="annotation"), "id": "PathAnnotationObject"}
DERIVED = {**NEW, "properties": {"classification": {"names": ["Tumor"]}}}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("content", [{"type": "FeatureCollection", "features": [NEW]}, [NEW], NEW, [OLD], DERIVED])
def test_every_layout_of_qupath_geojson_gives_the_same_mask(saved, content, encoding):
    expected = np.zeros((160, 200))
    expected[20:120, 10:110] = 1
    assert np.array_equal(read_mask(saved(content, encoding), GRID, TUMOUR).read(), expected)


@pytest.mark.parametrize(
    ("content", "area"),
    [
        (feature([square(10, 10, 100), square(40, 40, 20)]), 9600),
        (imagescope(region(square(10, 10, 100)), region(square(40, 40, 20), negative=1)), 9600),
        (imagescope(region(square(40, 40, 20), negative=1), region(square(10, 10, 100))), 9600),
        (imagescope(region(square(10, 10, 100)), region(square(40, 40, 20), 0, 1), region(square(45, 45, 5))), 9625),
        (feature([[[0, 0], [100, 100], [100, 0], [0, 100], [0, 0]]]), 5000),
        (feature([[square(0, 0, 10)], [square(50, 50, 20)]], kind="MultiPolygon"), 500),
        (asap(square(10, 10, 100)[:4], order=[2, 0, 1, 3][::-1]), 10_000),
        (asap(square(10, 10, 100)[:4], order=[0, 2, 1, 3]), 10_000),
        (asap([("0,0", "0,0"), ("10,25", "0,0"), ("10,25", "10,75"), ("0,0", "10,75")]), 110),
        (imagescope(region([(10, 10), (40, 30)], kind=1)), 600),
        ({"type": "FeatureCollection", "features": []}, 0),
    ],
)
def test_a_shape_covers_the_area_it_should(saved, content, area):
    assert read_mask(saved(content), GRID).read().sum() == area


def test_labelled_regions_of_one_imagescope_layer_are_separate_classes(saved):
    regions = (region(square(0, 0, 9)).replace("Type", f'Text="{text}" Type') for text in ("Tumor", "Stroma"))
    content = imagescope(*regions).replace('Name=""', 'Name="Biopsy"')
    assert open_mask(saved(content)).classes == ("Biopsy: Tumor", "Biopsy: Stroma")


def test_an_imagescope_ellipse_fills_its_box(saved):
    y, x = np.mgrid[:160, :200] + 0.5
    mask = read_mask(saved(imagescope(region([(140, 20), (20, 100)], kind=2))), GRID)
    assert (mask.read() != (np.hypot((x - 80) / 60, (y - 60) / 40) < 1)).sum() <= 4


def test_the_user_says_which_class_and_points_lines_and_cells_are_counted(saved):
    path = saved(
        [
            feature([square(0, 0, 50)]),
            feature([square(10, 10, 10)], "Stroma"),
            feature([square(100, 0, 20)], "Ignore*"),
            feature([square(30, 30, 5)], "Stroma", objectType="cell"),
            feature([5, 5], kind="Point"),
            feature([[0, 0], [9, 9]], kind="LineString"),
        ]
    )
    with pytest.raises(InputError, match=r"which class is epithelium \(Stroma, Tumor\)"):
        read_mask(path, GRID)
    assert np.bincount(read_mask(path, GRID, TUMOUR).read().ravel())[1:].tolist() == [2400, 400]
    assert sorted(open_mask(path).check(GRID)) == [
        "a.geojson: cells and other detections passed over: 1.",
        "a.geojson: points and lines passed over: 2.",
    ]


def test_what_partial_outlines_do_not_cover_is_unknown(saved):
    outlines = [
        feature([square(0, 0, 50), square(10, 10, 10)]),
        feature([square(60, 0, 30), square(70, 10, 10)], "Stroma"),
        feature([square(0, 0, 150)], "Region*"),
    ]
    pixels = open_mask(saved(outlines)).draw(GRID, TUMOUR, complete=False).read()
    assert dict(zip(*np.unique(pixels, return_counts=True), strict=True)) == {1: 2400, 0: 900, UNREVIEWED: 28_700}


def test_qupath_counts_from_the_scanned_area_and_the_others_from_the_slide(saved, tmp_path):
    grid = MaskGrid(Size(400, 320), downsample=2, bounds_origin=(100, 61))
    corner = square(20, 19, 40)
    from_qupath = read_mask(saved(feature([corner])), grid)
    assert np.argwhere(from_qupath.read())[0].tolist() == [40, 60]
    for content in asap(square(20, 20, 40)), imagescope(region(square(20, 20, 40))):
        assert np.argwhere(read_mask(saved(content), grid).read())[0].tolist() == [10, 10]
    (file,) = mask_files("out", from_qupath, grid, "geojson")
    assert shapely.from_geojson(file.save_in(tmp_path).read_text()).bounds == (20, 19, 60, 59)


def test_exported_corners_and_thin_lines_are_valid_for_qupath_and_come_back(tmp_path):
    pixels = np.zeros((160, 200), np.uint8)
    pixels[:10, :10] = pixels[10:20, 10:20] = pixels[50, 5:190] = 1
    pixels[40:60, 100:110] |= IGNORED
    (file,) = mask_files("a", Raster.from_array(pixels), GRID, "geojson", truth=True)
    path = file.save_in(tmp_path)
    features = json.loads(path.read_text())["features"]
    assert all(shapely.geometry.shape(each["geometry"]).is_valid for each in features)
    classes = [each["properties"]["classification"] for each in features]
    assert [(each["name"], len(each["color"])) for each in classes] == [("Epithelium", 3)] * 3 + [("Ignore*", 3)]
    assert np.array_equal(read_mask(path, GRID).read(), pixels)


@pytest.mark.parametrize("content", [feature([5, 5], kind="Point"), feature([square(0, 0, 9)], "Region*")])
def test_a_file_with_nothing_usable_is_not_an_empty_truth(saved, content):
    with pytest.raises(InputError, match="has only"):
        read_mask(saved(content), GRID)


def test_outlines_of_another_image_are_refused(saved):
    with pytest.raises(InputError, match=r"as far as 5100 × 5100 px.*200 × 160"):
        read_mask(saved(feature([square(5000, 5000, 100)])), GRID)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>', "entities"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "notes.txt">]><Annotations>&b;</Annotations>', "entities"),
        ("<a>" * 65 + "</a>" * 65, "nested more than 64"),
        (json.loads("[" * 65 + "]" * 65), "nested more than 64"),
        ("<html/>", "not annotations"),
        ({"name": "dataset"}, "does not hold GeoJSON"),
        (feature([[[0, 0], [float("nan"), 1], [5, 5]]]), "numeric coordinates"),
        (asap([(0, 0), ("x", 1), (5, 5)]), "not a number"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=rf"a\.\w+ .*{cause}"):
        open_mask(saved(content))


@pytest.mark.parametrize(("limit", "cause"), [("MAX_VERTICES", "more than 4 vertices"), ("MAX_FILE_BYTES", "larger")])
def test_a_file_past_a_limit_is_refused(saved, monkeypatch, limit, cause):
    monkeypatch.setattr(opening, limit, 4)
    for content in NEW, asap(square(0, 0, 9)):
        with pytest.raises(InputError, match=cause):
            open_mask(saved(content))


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("qupath.geojson", {"UT", "I"}),
        ("asap.xml", {"tissue", "negative"}),
        ("imagescope.xml", {"BALT hyperplasia", "airspace enlargment"}),
    ],
)
def test_real_exports_open_with_their_classes(data, name, classes):
    assert set(open_mask(data / "annotations" / name).classes) == classes


def test_a_real_imagescope_layer_has_the_area_that_imagescope_states(data):
    grid = MaskGrid(Size(120_000, 100_000), downsample=16)
    mask = read_mask(
        data / "annotations" / "imagescope.xml", grid, ClassRoles({"airspace enlargment": Role.EPITHELIUM})
    )
    stated = 19901767.5 + 28653474.0 + 23225569.5 + 4968922.5 + 11811652.0
    assert mask.read(Box(0, 0, *grid.size)).sum() * 16**2 == pytest.approx(stated, rel=0.01)
