import json

import numpy as np
import pytest
import shapely
from PIL import Image
from roifile import ImagejRoi, roiwrite

from epith_core.geometry import Size
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.masks.labels import Label
from epith_core.masks.mask import label_areas
from epith_core.masks.raster import Raster

GRID = MaskGrid(Size(64, 48))


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


# A focus inside a larger label, a grade over a smaller kind, and epithelium that is labelled only in part.
SHAPES = {
    "cin-III": box(10, 2, 14, 6),
    "Normal": box(0, 0, 30, 10),
    "squamous": box(25, 0, 35, 10),
    "Epithelium": box(0, 0, 40, 10),
    "CIN-1": box(0, 20, 10, 30),
    "CIN2-3": box(10, 20, 15, 30),
    "endocervical": box(40, 30, 50, 40),
    "Stroma": box(0, 41, 64, 48),
}
AREAS = {"CIN3": 16, "Normal": 284, "Squamous": 50, None: 50, "CIN1": 100, "HSIL": 50, "Glandular": 100}


def geojson(path):
    features = [
        {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}, "properties": {"name": name}}
        for name, ring in SHAPES.items()
    ]
    path.write_text(json.dumps(features))


def labelme(path):
    shapes = [{"label": name, "points": ring, "shape_type": "polygon"} for name, ring in SHAPES.items()]
    path.write_text(json.dumps({"shapes": shapes, "imagePath": "a.png", "imageWidth": 64, "imageHeight": 48}))


def imagescope(path):
    def layer(name, ring):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in ring)
        names = f'Name="{name}"><Region' if name in ("Stroma", "Epithelium") else f'Name="Cx"><Region Text="{name}"'
        return f"<Annotation {names}>{vertices}</Region></Annotation>"

    path.write_text(f"<Annotations>{''.join(layer(*each) for each in SHAPES.items())}</Annotations>")


def imagej(path):
    roiwrite(path, [ImagejRoi.frompoints(ring, name=name) for name, ring in SHAPES.items()])


@pytest.mark.parametrize(
    ("write", "name"), [(geojson, "a.geojson"), (labelme, "a.json"), (imagescope, "a.xml"), (imagej, "a.zip")]
)
def test_classes_that_name_labels_need_no_question(tmp_path, write, name):
    write(tmp_path / name)
    assert label_areas(read_mask(tmp_path / name, GRID)) == AREAS


def test_labels_go_out_in_every_format_that_holds_them(lab, epith, truths, tmp_path):
    lab("a.png")
    geojson(lab.folder / "a.geojson")
    assert "cin-III as CIN3" in epith("import", lab.folder, "--mpp", 1)
    for name in ("geojson", "labels", "nnunet", "png"):
        epith("export", "masks", tmp_path / name, "--format", name)

    features = json.loads((tmp_path / "geojson" / "a.geojson").read_text())["features"]
    colours = {each["name"]: each["color"] for each in (each["properties"]["classification"] for each in features)}
    assert set(colours) == {name or "Epithelium" for name in AREAS}
    assert colours["CIN3"] == list(Label.CIN3.colour)
    assert sum(shapely.geometry.shape(each["geometry"]).area for each in features) == sum(AREAS.values())

    picture = Image.open(tmp_path / "labels" / "a_mask.png")
    assert np.bincount(np.ravel(picture))[1:].tolist() == [50, 50, 100, 0, 284, 100, 0, 16, 50]
    picture.convert("RGB").save(tmp_path / "edited.png")
    assert label_areas(read_mask(tmp_path / "edited.png", GRID)) == AREAS

    values = json.loads((tmp_path / "nnunet" / "dataset.json").read_text())["labels"]
    assert list(values.values()) == list(range(9)) and values["ignore"] == 8
    counts = np.bincount(np.ravel(Image.open(next(tmp_path.glob("nnunet/labels*/*.png")))))
    assert {name: counts[values[name or "epithelium"]] for name in AREAS} == AREAS

    assert "keeps its labels" in epith("import", "--masks", tmp_path / "png")
    assert label_areas(Raster.from_array(truths()["a.png"])) == AREAS


def test_any_value_can_be_given_a_label_and_none_is_dropped_unasked(lab, epith, truths):
    lab("a.png")
    Image.fromarray(np.arange(4, dtype=np.uint8).repeat(12 * 64).reshape(48, 64)).save(lab.folder / "a_mask.png")
    assert "is not CLASS=LABEL" in epith("import", lab.folder, "--label", "1=mild", status=2)
    assert "(2, 3)" in epith("import", lab.folder, "--mpp", 1, "--label", "1=lsil", status=1)
    epith("import", lab.folder, "--label", "1=lsil", "--label", "2=CIN 3", "--other", "3")
    assert label_areas(Raster.from_array(truths()["a.png"])) == {Label.CIN1: 768, Label.CIN3: 768}
