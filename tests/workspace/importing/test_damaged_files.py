"""Whatever is done to a file, an importer either reads it or raises one of our own errors."""

import io
import json
import random

import numpy as np
import openpyxl
import pytest
from PIL import Image
from roifile import ImagejRoi

from epith_core.errors import InputError
from epith_core.geometry import Size
from epith_core.masks.files.classes import EVERY_CLASS, ClassRoles, Role
from epith_core.masks.files.grid import MaskGrid
from epith_core.masks.files.opening import read_mask
from epith_core.workspace.importing.sheet_cells import SHEET_SUFFIXES
from epith_core.workspace.importing.sheets import read_sheets

ROUNDS = 60
POINTS = [[1, 1], [30, 2.5], [25, 20], [3, 22], [1, 1]]
WORDS = [b"null", b"1e999", b"NaN", b'""', b"[]", b"{}", b"-1", b"\0", b'"', b"9" * 400, b"&x;", b"\xff"]


def picture(mode, kind, **options):
    file = io.BytesIO()
    Image.fromarray(np.tri(24, 32, dtype=np.uint8) * 255).convert(mode).save(file, kind, **options)
    return file.getvalue()


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["image", "case"])
    book.active.append(["a", 1])
    book.save(file)
    return file.getvalue()


def vertices(tag):
    return "".join(f'<{tag} Order="{order}" X="{x}" Y="{y}"/>' for order, (x, y) in enumerate(POINTS))


FEATURE = {
    "type": "Feature",
    "geometry": {"type": "MultiPolygon", "coordinates": [[POINTS, [[5, 5], [9, 5], [9, 9], [5, 5]]]]},
    "properties": {"objectType": "annotation", "classification": {"name": "Tumor"}},
}
FILES = {
    "grey.png": picture("L", "PNG"),
    "palette.png": picture("P", "PNG"),
    "a.bmp": picture("P", "BMP"),
    "a.jpg": picture("RGB", "JPEG"),
    "a.tif": picture("L", "TIFF", compression="tiff_lzw"),
    "a.geojson": json.dumps({"type": "FeatureCollection", "features": [FEATURE]}).encode(),
    "asap.xml": '<?xml version="1.0" encoding="UTF-8"?><ASAP_Annotations><Annotation Type="Spline">'
    f"{vertices('Coordinate')}</Annotation></ASAP_Annotations>".encode(),
    "aperio.xml": f'<Annotations><Annotation><Region Type="0">{vertices("Vertex")}</Region><Region Type="2" '
    'NegativeROA="1"><Vertex X="4" Y="4"/><Vertex X="9" Y="9"/></Region></Annotation></Annotations>'.encode(),
    "palette.tif": picture("P", "TIFF"),
    "a.roi": ImagejRoi.frompoints(POINTS).tobytes(),
    "labelme.json": json.dumps(
        {"shapes": [{"label": "a", "points": POINTS}], "imageWidth": 32, "imageHeight": 24}
    ).encode(),
    "coco.json": b'{"images":[{"id":1,"file_name":"a","width":32,"height":24}],"annotations":[{"image_id":1,'
    b'"segmentation":{"size":[24,32],"counts":[8,60,700]}},{"image_id":1,"segmentation":[[1,1,9,1,9,9]]}]}',
    "cvat.xml": b'<annotations><image name="a" width="32" height="24"><polygon label="a" points="1,1;9,1;9,9"/>'
    b'<mask label="a" rle="1, 5" left="2" top="2" width="3" height="2"/></image></annotations>',
    "a.csv": b'image,cin_grade,case,microns_per_pixel\r\na.png,CIN 2,007,0.5\r\n"b,c",normal,8,1\r\n',
    "a.xlsx": workbook(),
}


def damaged(content, chance):
    start = chance.randrange(len(content))
    stop = start + chance.choice([0, 1, 1, 2, 4, 20, len(content)])
    inserted = chance.choice([b"", chance.choice(WORDS), *[chance.randbytes(min(stop - start, 20))] * 2])
    return content[:start] + inserted + content[stop:]


def read(path):
    if path.suffix in SHEET_SUFFIXES:
        sheet = read_sheets(path)[0]
        if sheet.unused_because:
            raise InputError(f"{sheet.name} {sheet.unused_because}")
        return sheet.rows
    return read_mask(path, MaskGrid(Size(32, 24)), ClassRoles({EVERY_CLASS: Role.EPITHELIUM})).chunks


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_raises_only_our_own_errors(tmp_path, name):
    path, chance, refusals = tmp_path / name, random.Random(name), []
    path.write_bytes(FILES[name])
    assert read(path)
    for content in [b"", *(damaged(FILES[name], chance) for _ in range(ROUNDS))]:
        path.write_bytes(content)
        try:
            read(path)
        except InputError as error:
            refusals.append(str(error))
    assert refusals
    assert all(refusal.startswith(name) for refusal in refusals)
