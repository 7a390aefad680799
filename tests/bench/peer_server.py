"""The peer servers, each as its makers would tune it: peer_server.py NAME [ARGUMENTS] PORT.

The plain ones run a convolution in PyTorch, with TensorFlow's layouts and SAME padding. Each imports
only what it needs, since its memory is measured.
"""

import asyncio
import sys

import numpy as np

from support import wire


def convolve(x, w, stride):
    torch = sys.modules["torch"]  # __main__ has loaded it
    totals = [max((-(-n // stride) - 1) * stride + k - n, 0) for n, k in zip(x.shape[1:3], w.shape)]
    x, w = torch.from_numpy(x).permute(0, 3, 1, 2), torch.from_numpy(w).permute(3, 2, 0, 1)
    with torch.inference_mode():
        if any(total % 2 for total in totals):
            x = torch.nn.functional.pad(x, [0, totals[1] % 2, 0, totals[0] % 2])
        y = torch.nn.functional.conv2d(x, w, None, stride, [total // 2 for total in totals])
    return y.permute(0, 2, 3, 1).contiguous().numpy()


def serve(app, port):
    import uvicorn

    uvicorn.run(app, host="127.0.0.1", port=port, loop="uvloop", http="httptools", access_log=False)


def fastapi(port):
    import orjson
    from fastapi import FastAPI, Request, Response

    app = FastAPI()

    @app.get("/healthz")
    async def health():
        return Response()

    @app.post("/v1/conv2d")
    async def conv2d(request: Request):
        body = await request.body()
        if request.url.query:
            tensors = wire.from_safetensors(body)
            output = convolve(
                tensors["input"], tensors["filter"], int(request.query_params["strides"])
            )
            return Response(
                wire.to_safetensors({"output": output}), media_type="application/x-safetensors"
            )
        call = orjson.loads(body)
        x, w = (
            np.array(call[k]["data"], "float32").reshape(call[k]["shape"])
            for k in ("input", "filter")
        )
        y = convolve(x, w, call["strides"])
        reply = {"output": {"dtype": "float32", "shape": y.shape, "data": y.ravel()}}
        return Response(
            orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json"
        )

    serve(app, port)


def mlserver(port):
    import uvloop
    from mlserver import MLModel, MLServer, ModelSettings, Settings, types
    from mlserver.codecs import NumpyCodec

    class Conv(MLModel):
        async def predict(self, request):
            x, w, stride = map(NumpyCodec.decode_input, request.inputs)
            output = NumpyCodec.encode_output("output", convolve(x, w, stride.item()))
            return types.InferenceResponse(model_name=self.name, outputs=[output])

    globals()["Conv"] = Conv  # MLServer imports it by name
    settings = Settings(
        host="127.0.0.1",
        http_port=port,
        grpc_port=0,
        metrics_endpoint=None,
        parallel_workers=0,
        debug=False,
        gzip_enabled=False,
    )
    uvloop.install()
    asyncio.run(
        MLServer(settings).start([ModelSettings(name="conv", implementation="__main__.Conv")])
    )


def serve_triton(port, name, infer, inputs, output_rank):
    """`inputs` has each one's type and rank."""
    from pytriton.model_config import ModelConfig, Tensor
    from pytriton.triton import Triton, TritonConfig

    config = TritonConfig(
        http_address="127.0.0.1", http_port=port, allow_grpc=False, allow_metrics=False
    )
    with Triton(config=config) as server:
        server.bind(
            name,
            lambda requests: [{"output": infer(request)} for request in requests],
            [
                Tensor(name=key, dtype=dtype, shape=(-1,) * rank)
                for key, (dtype, rank) in inputs.items()
            ],
            [Tensor(name="output", dtype=np.float32, shape=(-1,) * output_rank)],
            config=ModelConfig(batching=False),
        )
        server.serve()


def triton(port):
    inputs = {"input": (np.float32, 4), "filter": (np.float32, 4), "strides": (np.int64, 1)}
    serve_triton(
        port, "conv", lambda r: convolve(r["input"], r["filter"], r["strides"].item()), inputs, 4
    )


def load_graph(engine, path):
    if engine == "OpenVINO":
        import openvino

        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda x: request.infer([x], share_inputs=x.flags.writeable)[0]
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    return lambda x: session.run(None, {"input": x})[0]


def triton_model(engine, path, port):
    network = load_graph(engine, path)
    serve_triton(port, "resnet18", lambda r: network(r["input"]), {"input": (np.float32, 4)}, 2)


def fastapi_model(engine, path, port):
    import orjson
    from fastapi import FastAPI, Request, Response

    app, network, header = FastAPI(), load_graph(engine, path), "Inference-Header-Content-Length"

    @app.get("/v2/models/resnet18/ready")
    async def ready():
        return Response()

    @app.post("/v2/models/resnet18/infer")
    async def infer(request: Request):
        body, start = await request.body(), int(request.headers[header])
        shape = orjson.loads(body[:start])["inputs"][0]["shape"]
        y = network(np.frombuffer(body[start:], "float32").reshape(shape))
        output = {
            "name": "output",
            "datatype": "FP32",
            "shape": y.shape,
            "parameters": {"binary_data_size": y.nbytes},
        }
        head = orjson.dumps({"model_name": "resnet18", "outputs": [output]})
        return Response(head + y.tobytes(), headers={header: str(len(head))})

    serve(app, port)


def fastapi_images(port):
    import cv2
    from fastapi import FastAPI, Request, Response

    cv2.setNumThreads(1)
    app = FastAPI()
    sharpen = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], "float32")
    disk = (np.hypot(*np.indices((15, 15)) - 7) <= 7).astype("uint8")

    @app.get("/healthz")
    async def health():
        return Response()

    @app.post("/v1/{op}")
    async def apply(op: str, request: Request, width: int = 0, height: int = 0):
        body = np.frombuffer(await request.body(), "uint8")
        x = body.reshape(height, width, 4) if width else cv2.imdecode(body, cv2.IMREAD_COLOR)
        y = cv2.filter2D(x, -1, sharpen) if op == "conv2d" else cv2.dilate(x, disk)
        if width:
            cv2.mixChannels([x], [y], [3, 3])  # alpha is not filtered
            return Response(memoryview(y).cast("B"))
        return Response(cv2.imencode(".jpg", y, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes())

    serve(app, port)


if __name__ == "__main__":
    if sys.argv[1] in ("fastapi", "mlserver", "triton"):
        import torch

        torch.set_num_threads(1)
    globals()[sys.argv[1]](*sys.argv[2:-1], int(sys.argv[-1]))
