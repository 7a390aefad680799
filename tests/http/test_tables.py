"""The dialects' tables, as /v1/ops lists them, against the server, /openapi.json and the manual."""

import re

import pytest

from support.server import ROOT

MANUAL = (ROOT / "docs/ops.md").read_text()


@pytest.fixture
def catalog(server):
    return server.send("/v1/ops").json


def rows_by_dialect(catalog):
    for dialect, framework in catalog["frameworks"].items():
        yield dialect, framework["arguments"] + catalog["common_arguments"]


def is_quantization(row):
    """The arguments of quantized calls have a page of their own, and need integer tensors."""
    endings = ("_scale", "_zero_point", "_min", "_max")
    others = ("output_multiplier", "output_shift", "output_dtype", "rounding")
    return row["role"].endswith(endings) or row["role"] in others


def quoted(text):
    return set(re.findall(r"`(\w+)`", text))


def test_the_short_lists_agree_with_the_rows(catalog):
    for dialect, rows in rows_by_dialect(catalog):
        for op, names in catalog["dialects"][dialect].items():
            assert sorted(names) == sorted(row["name"] for row in rows if op in row["ops"])
        assert [row["name"] for row in rows if not row["ops"]] == []


def test_openapi_has_exactly_the_ops_dialects_and_arguments(server, catalog):
    components = server.send("/openapi.json").json["components"]
    schemas = components["schemas"]
    assert components["parameters"]["Op"]["schema"]["enum"] == [*catalog["ops"], "layer"]
    assert set(schemas["Translations"]["properties"]) >= {"padding", *catalog["frameworks"]}
    properties, names = schemas["Call"]["properties"], {"dialect", "layer"}
    for _, rows in rows_by_dialect(catalog):
        for row in rows:
            names |= {row["name"], *row["aliases"]}
            described = properties[row["name"]]["description"]
            assert row["description"] in described
            assert all(word["word"] in described for word in row["words"])
            assert row["kind"] in schemas["Argument"]["properties"]["kind"]["enum"]
            for allowed in properties[row["name"]]["anyOf"]:
                assert allowed["$ref"].split("/")[-1] in schemas
    assert set(properties) == names


def test_openapi_has_every_status_in_the_manual(server):
    spec = server.send("/openapi.json").json
    cells = re.findall(r"^\| (\d{3}[^|]*)\|", (ROOT / "docs/api.md").read_text(), re.M)
    statuses = {status for cell in cells for status in re.findall(r"\d{3}", cell)}
    assert statuses
    assert statuses | {"414", "431"} <= set(spec["paths"]["/v1/{op}"]["post"]["responses"])


def test_the_manual_has_every_op_and_common_argument(catalog):
    names = {name for row in catalog["common_arguments"] for name in [row["name"], *row["aliases"]]}
    assert (names | set(catalog["ops"])) - quoted(MANUAL) == set()


def test_the_manual_has_exactly_each_dialects_arguments(catalog):
    columns = [
        {"conv", "depthwise_conv", "separable_conv", "conv_transpose"},
        {"max_pool", "avg_pool", "lp_pool", "max_unpool"},
        {"adaptive_max_pool", "adaptive_avg_pool", "global_max_pool", "global_avg_pool"},
        {"dilation", "erosion"},
    ]
    family = {op: entry["family"] for op, entry in catalog["ops"].items()}
    assert set(family.values()) == set.union(*columns)
    for dialect, framework in catalog["frameworks"].items():
        cells = re.search(rf"^\| `{dialect}`[^|]*\|(.*)\|$", MANUAL, re.M)[1].split("|")
        for families, cell in zip(columns, cells, strict=True):
            rows = [row for row in framework["arguments"] if not is_quantization(row)]
            names = {row["name"] for row in rows for op in row["ops"] if family[op] in families}
            assert quoted(cell) == names, (dialect, families)


def test_the_manual_has_every_argument_and_rule_of_quantized_calls(catalog):
    rows = [row for _, rows in rows_by_dialect(catalog) for row in rows if is_quantization(row)]
    names = {name for row in rows for name in [row["name"], *row["aliases"]]}
    names |= {word["word"] for row in rows for word in row["words"]}
    assert len(names) > 30
    assert names - quoted((ROOT / "docs/quantization.md").read_text()) == set()


def smallest_call(catalog, op, rows):
    """Only what the rows say is required, and return_indices so that the index order shows."""
    rank = catalog["ops"][op]["rank"] or 2
    values = {
        "input": {"shape": [5] * rank, "data": [(7 * i) % 11 for i in range(5**rank)]},
        "filter": {"shape": [2] * rank, "data": list(range(2**rank))},
        "kernel": 2,
        "kernel_height": 2,
        "kernel_width": 2,
        "power": 2,
        "output_shape": 3,
        "indices": {"shape": [5] * rank, "data": list(range(5**rank))},
        "pointwise_filter": {"shape": [1] * (rank + 1) + [2], "data": [2, -3]},
    }
    call = {row["name"]: values[row["role"]] for row in rows if row["required"]}
    return call | {row["name"]: True for row in rows if row["role"] == "return_indices"}


def every_op(catalog):
    for dialect, all_rows in rows_by_dialect(catalog):
        for op in catalog["dialects"][dialect]:
            rows = [row for row in all_rows if op in row["ops"]]
            yield op, rows, {"dialect": dialect, **smallest_call(catalog, op, rows)}


def test_leaving_an_argument_out_does_what_its_row_says(server, catalog):
    for op, rows, call in every_op(catalog):
        usual = server.post(op, **call).json
        for row in rows:
            name = row["name"]
            if row["required"]:
                assert server.post(op, **call | {name: None}).json["field"] == name
            elif name not in call and ("default" in row or "default_role" in row):
                spelled = server.post(op, **call, **{name: row.get("default", 2)}).json
                for tensor in ("output", "indices"):
                    assert spelled.get(tensor) == usual.get(tensor), (op, call["dialect"], name)
                assert spelled["padding"]["axes"] == usual["padding"]["axes"]


def test_each_word_is_taken_by_the_ops_that_its_row_lists(server, catalog):
    for op, rows, call in every_op(catalog):
        for row in rows:
            more = {}
            if is_quantization(row):
                scales = [other["name"] for other in rows if other["role"].endswith("_scale")]
                more = {"dtype": "int8"} | dict.fromkeys(scales, 0.5)
            for word in row["words"]:
                reply = server.post(op + "/padding", **call, **more, **{row["name"]: word["word"]})
                is_listed = op in word.get("ops", row["ops"])
                assert reply.status == (200 if is_listed else 422), (op, call["dialect"], word)
                if is_listed and word.get("mode", "explicit") != "explicit":
                    assert reply.json["padding"]["mode"] == word["mode"]
