import gzip
import json
import subprocess

from support.harness import TCWATCH, report_of, tcwatch
from traces.builder import PID, V100, export_tables, global_id, write_export


def test_ranges_are_locations_and_nothing_is_written(tmp_path):
    tables = export_tables() | {
        "TARGET_INFO_SYSTEM_ENV": [{"name": "DeviceEnvironment", "value": "KEY=hf_secret"}]
    }
    path = write_export(tmp_path / "a b?c=%41#.sqlite", **tables)
    before = path.read_bytes()
    report = report_of(path.name, cwd=tmp_path)
    (op,) = report["ops"]
    assert (op["verdict"], op["gpu_time_ns"], op["call_sites"][0]["range"]) == ("missed", 50_000, "decoder")
    assert "hf_secret" not in json.dumps(report)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)


def test_a_piped_export_leaves_no_temporary_file(tmp_path):
    packed = gzip.compress(write_export(tmp_path / "a.sqlite", **export_tables()).read_bytes())
    command = [TCWATCH, "report", "-", "--format", "json"]
    result = subprocess.run(
        command, input=packed, capture_output=True, check=True, env={"TMPDIR": str(tmp_path)}
    )
    assert json.loads(result.stdout)["summary"]["kernel_launches"] == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.sqlite"]


def test_ranges_of_emit_nvtx_give_shapes(tmp_path):
    name = "aten::mm, seq = 3, op_id = 9, sizes = [[1024, 512], [512, 256]], input_op_ids = [(1,0), (2,0)]"
    (op,) = report_of(write_export(tmp_path / "a.sqlite", **export_tables(name)))["ops"]
    assert (op["api"], [op["shape"][size] for size in "mnk"]) == ("aten::mm", [256, 1024, 512])


def test_each_process_has_its_own_correlations_and_device_numbers(tmp_path):
    tables = export_tables()
    kernels = tables["CUPTI_ACTIVITY_KIND_KERNEL"]
    kernels.append(kernels[0] | {"globalPid": global_id(PID + 1)})
    tables["TARGET_INFO_GPU"].append({key: V100[key] for key in tables["TARGET_INFO_GPU"][0]} | {"id": 1})
    tables["TARGET_INFO_CUDA_DEVICE"] = [{"gpuId": 1, "cudaId": 0, "pid": PID + 1}]
    report = report_of(write_export(tmp_path / "a.sqlite", **tables))
    found = {
        report["devices"][op["device"]]["compute_capability"]: len(op["call_sites"]) for op in report["ops"]
    }
    assert found == {"8.0": 1, "7.0": 0}


def test_graphs_without_their_kernels_make_it_incomplete(tmp_path):
    tables = export_tables() | {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE": [{"start": 1, "end": 2}]}
    report = report_of(write_export(tmp_path / "a.sqlite", **tables))
    assert not report["sources"][0]["complete"]
    assert any("--cuda-graph-trace=node" in warning["message"] for warning in report["warnings"])


def test_an_export_that_is_cut_off_gives_what_it_holds(tmp_path):
    path = write_export(tmp_path / "a.sqlite", **export_tables(launches=5000))
    path.write_bytes(path.read_bytes()[:-30_000])
    report = report_of(path)
    assert not report["sources"][0]["complete"]
    assert 3000 < report["summary"]["kernel_launches"] < 5000


def test_databases_without_kernels_say_how_to_record(tmp_path):
    for name, table in [("without GPU events", "StringIds"), ("not an Nsight Systems export", "users")]:
        path = write_export(tmp_path / f"{table}.sqlite", **{table: [{"id": 1, "value": "a"}]})
        message = tcwatch("report", path, expect=2).stderr
        assert name in message
        assert "nsys profile" in message
