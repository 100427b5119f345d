"""Build small ONNX graphs with the inputs, outputs and operator types of the pretrained models."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

YUNET_STRIDES = (8, 16, 32)
MARKER_SIZE = 96
# The (x, y) offsets of the eyes, nose and mouth corners from a marker's centre, in marker sizes.
LANDMARK_OFFSETS = np.array([[-0.2, -0.15], [0.2, -0.15], [0, 0.05], [-0.15, 0.3], [0.15, 0.3]])


class GraphBuilder:
    """Collects nodes, and turns their array arguments into initialisers."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.nodes = []
        self.initialisers = []

    def add_constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        name = f"constant_{len(self.initialisers)}"
        self.initialisers.append(numpy_helper.from_array(array, name))
        return name

    def add_node(self, operator, *inputs, output=None, **attributes):
        names = [value if isinstance(value, str) else self.add_constant(value) for value in inputs]
        output = output or f"node_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def add_convolution(self, features, input_count, output_count, *, size=3, stride=1):
        shape = (output_count, input_count, size, size)
        weights = self.rng.normal(0, np.sqrt(2 / input_count) / size, shape)
        bias = self.rng.normal(0, 0.1, output_count)
        geometry = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        return self.add_node("Conv", features, weights, bias, **geometry)

    def add_linear(self, features, input_count, output_count, **options):
        weights = self.rng.normal(0, input_count**-0.5, (output_count, input_count))
        return self.add_node("Gemm", features, weights, np.zeros(output_count), transB=1, **options)

    def write_model(self, path, inputs, outputs, *, opset):
        """Write the graph and return `path`. `inputs` and `outputs` map names to shapes."""

        def describe_tensors(shapes):
            return [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                for name, shape in shapes.items()
            ]

        graph = helper.make_graph(
            self.nodes,
            "test",
            describe_tensors(inputs),
            describe_tensors(outputs),
            self.initialisers,
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        onnx.checker.check_model(model)
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
        return path


def _add_residual_block(builder, features, input_count, output_count, *, stride):
    hidden = builder.add_convolution(features, input_count, output_count, stride=stride)
    residual = builder.add_convolution(builder.add_node("Relu", hidden), output_count, output_count)
    if stride > 1:
        features = builder.add_convolution(
            features, input_count, output_count, size=1, stride=stride
        )
    return builder.add_node("Relu", builder.add_node("Add", residual, features))


def _add_statistics_pooling(builder, features):
    """Concatenate the mean and the unbiased standard deviation in time, as PyTorch exports them."""
    add_node = builder.add_node
    mean = add_node("ReduceMean", features, axes=[-1], keepdims=0)
    deviations = add_node("Sub", features, add_node("ReduceMean", features, axes=[-1], keepdims=1))
    variance = add_node(
        "ReduceMean", add_node("Mul", deviations, deviations), axes=[-1], keepdims=0
    )
    time_size = add_node("Gather", add_node("Shape", features), [-1], axis=0)
    count = add_node("Cast", add_node("ReduceProd", time_size, keepdims=0), to=TensorProto.FLOAT)
    unbiased = add_node("Div", add_node("Mul", variance, count), add_node("Sub", count, 1.0))
    std = add_node("Sqrt", add_node("Add", unbiased, 1e-7))
    return add_node("Concat", add_node("Flatten", mean), add_node("Flatten", std), axis=1)


def write_wespeaker_model(path, *, seed=0, n_filters=80, block_counts=(1, 1, 1, 1), width=2):
    """Write a ResNet with random weights, from `feats` (batch, frames, filters) to `embs`."""
    builder = GraphBuilder(seed)
    spectrogram = builder.add_node("Transpose", "feats", perm=[0, 2, 1])
    image = builder.add_node("Unsqueeze", spectrogram, [1])
    features = builder.add_node("Relu", builder.add_convolution(image, 1, width))
    channel_count = width
    for stage, block_count in enumerate(block_counts):
        for block in range(block_count):
            stride = 2 if stage and not block else 1
            features = _add_residual_block(
                builder, features, channel_count, width << stage, stride=stride
            )
            channel_count = width << stage
    statistics = _add_statistics_pooling(builder, features)
    embedding = builder.add_linear(statistics, 2 * channel_count * n_filters // 8, 256)
    builder.add_node("Sub", embedding, np.zeros(256), output="embs")
    return builder.write_model(
        path, {"feats": ["B", "T", n_filters]}, {"embs": ["B", 256]}, opset=14
    )


def write_sface_model(path, *, seed=0):
    """Write a network with random weights, from `data` (1, 3, 112, 112) to `fc1` (1, 128)."""
    builder = GraphBuilder(seed)
    scaled = builder.add_node("Mul", builder.add_node("Sub", "data", [127.5]), [1 / 128])
    features = builder.add_convolution(scaled, 3, 4, stride=8)
    activations = builder.add_node("PRelu", features, np.full((4, 1, 1), 0.25))
    builder.add_linear(builder.add_node("Flatten", activations), 4 * 14 * 14, 128, output="fc1")
    return builder.write_model(path, {"data": [1, 3, 112, 112]}, {"fc1": [1, 128]}, opset=11)


def write_yunet_model(path, *, landmark_count=5, rejects_large_markers=False):
    """Write a detector with YuNet's outputs, and its declared input of (1, 3, 640, 640).

    It reports a face of `MARKER_SIZE` pixels at each cell of its grid that has a red marker, as
    drawn by `draw_marker`. The confidence is the red channel minus the blue one, over 255. With
    `rejects_large_markers`, the horizontally adjacent cells are subtracted from each cell first.
    """
    builder = GraphBuilder()
    outputs = {}

    def add_output(name, cells, weights, bias):
        weights = np.reshape(weights, (-1, 3, 1, 1))
        values = builder.add_node(
            "Conv", cells, weights, np.array(bias, float), kernel_shape=[1, 1]
        )
        channels_last = builder.add_node("Transpose", values, perm=[0, 2, 3, 1])
        builder.add_node("Reshape", channels_last, [1, -1, len(bias)], output=name)
        outputs[name] = [1, None, len(bias)]

    for stride in YUNET_STRIDES:
        cells = builder.add_node(
            "AveragePool", "input", kernel_shape=[stride] * 2, strides=[stride] * 2
        )
        if rejects_large_markers:
            kernels = np.tile([-1.0, 1.0, -1.0], (3, 1, 1, 1))
            cells = builder.add_node(
                "Conv", cells, kernels, kernel_shape=[1, 3], group=3, pads=[0, 1, 0, 1]
            )
        redness = np.array([-1, 0, 1]) / 255 * (stride == 8)  # the input is BGR
        size = MARKER_SIZE / stride
        landmarks = 0.5 + size * LANDMARK_OFFSETS[:landmark_count].ravel()
        add_output(f"cls_{stride}", cells, redness, [0])
        add_output(f"obj_{stride}", cells, redness, [0])
        add_output(f"bbox_{stride}", cells, np.zeros((4, 3)), [0.5, 0.5, *np.log([size, size])])
        add_output(f"kps_{stride}", cells, np.zeros((len(landmarks), 3)), landmarks)
    return builder.write_model(path, {"input": [1, 3, 640, 640]}, outputs, opset=11)


def draw_marker(image, x, y, *, size=8, red=255):
    """Draw a red square with its top left at (`x`, `y`) on an RGB `image`, and return `image`."""
    image[y : y + size, x : x + size] = (red, 0, 0)
    return image
