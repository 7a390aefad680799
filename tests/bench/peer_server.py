"""The peer servers, each as its makers would tune it: peer_server.py NAME PORT.

All run the same convolution in PyTorch on one thread, with TensorFlow's layouts and SAME padding.
"""

import asyncio
import sys

import numpy as np
import torch

from support import wire


def convolve(x, w, stride):
    totals = [max((-(-n // stride) - 1) * stride + k - n, 0) for n, k in zip(x.shape[1:3], w.shape)]
    x, w = torch.from_numpy(x).permute(0, 3, 1, 2), torch.from_numpy(w).permute(3, 2, 0, 1)
    with torch.inference_mode():
        if any(total % 2 for total in totals):
            x = torch.nn.functional.pad(x, [0, totals[1] % 2, 0, totals[0] % 2])
        y = torch.nn.functional.conv2d(x, w, None, stride, [total // 2 for total in totals])
    return y.permute(0, 2, 3, 1).contiguous().numpy()


def fastapi(port):
    import orjson
    import uvicorn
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

    uvicorn.run(app, host="127.0.0.1", port=port, loop="uvloop", http="httptools", access_log=False)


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


def triton(port):
    from pytriton.model_config import ModelConfig, Tensor
    from pytriton.triton import Triton, TritonConfig

    def infer(requests):
        return [
            {"output": convolve(r["input"], r["filter"], r["strides"].item())} for r in requests
        ]

    config = TritonConfig(
        http_address="127.0.0.1", http_port=port, allow_grpc=False, allow_metrics=False
    )
    any_4d = {"dtype": np.float32, "shape": (-1,) * 4}
    inputs = [
        Tensor(name="input", **any_4d),
        Tensor(name="filter", **any_4d),
        Tensor(name="strides", dtype=np.int64, shape=(1,)),
    ]
    with Triton(config=config) as server:
        server.bind(
            "conv", infer, inputs, [Tensor(name="output", **any_4d)], ModelConfig(batching=False)
        )
        server.serve()


if __name__ == "__main__":
    torch.set_num_threads(1)
    globals()[sys.argv[1]](int(sys.argv[2]))
