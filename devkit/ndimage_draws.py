"""Seeded random calls of the functions that torch_volops.ndimage serves.

Noise alone would hide what users notice, so many inputs are masks, constants, plateaus and equal
objects, and many arguments are halves, factors of 2, or typed as a NIfTI header gives them.
"""

import random
from functools import partial
from inspect import signature

import numpy as np
from scipy import ndimage

DTYPES = ["f4", "f4", "f8", "f8", "u1", "i2", "u2", "i4", "i8", "?"]
MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "wrap", "grid-wrap"]


class Draw:
    grids = ([50], [4, 9], [3, 4, 5], [2] * 4)  # the shapes of lists of points

    def __init__(self, name, seed):
        self.rng = rng = random.Random(f"{name} {seed}")
        self.numbers = np.random.default_rng(rng.getrandbits(32))
        self.ndim = rng.choice([3, 3, 3, 2, 2 if name == "rotate" else 1])
        self.shape = tuple(rng.choices([1, 2, 5, 14, 15, 17, 22, 37], k=self.ndim))
        self.axes = list(range(self.ndim))
        self.dtype = np.dtype(rng.choice(DTYPES))

    def each(self, *options):
        return self.rng.choices(options, k=len(self.axes))

    def from_header(self, values):
        """Often as float32, in a tuple or an array."""
        typed = np.array(values, self.rng.choice(["f4", "f4", ">f4", "f8"]))
        return self.rng.choice([values, values, typed, tuple(typed) if typed.ndim else typed[()]])

    def maybe(self, share, **options):
        return options if self.rng.random() < share else {}

    def arranged(self, x):
        way = self.rng.choice(["C", "C", "F", "F", "reversed", "stepped"])
        if way == "stepped":
            return x.repeat(2, -1)[..., ::2]
        return x[::-1].copy()[::-1] if way == "reversed" else np.asarray(x, order=way)

    def smooth(self):
        field = ndimage.gaussian_filter(
            self.numbers.normal(size=self.shape), self.rng.choice([0, 1, 2])
        )
        return field / max(abs(field).max(), 1e-9)

    def boxes(self):
        """Equal objects at equal distances."""
        steps = np.reshape(self.rng.choices([3, 4, 6], k=self.ndim), (-1,) + (1,) * self.ndim)
        return (np.indices(self.shape) % steps > 0).all(0)

    def image(self):
        field, level = self.smooth(), self.rng.choice([1, 1, 100, 255, 0.1])
        graded = field.clip(self.rng.choice([-1, 0]), 1) * 100 + 100 * (self.dtype.kind != "i")
        plateaus = (field * 2).round() + 2 * (self.dtype.kind != "i")
        flat = self.rng.choice([field > 0.1, self.boxes(), np.ones(self.shape)]) * level
        values = self.rng.choice([graded, graded, plateaus * 45, flat, flat])
        return self.arranged(
            values > values.mean() if self.dtype == bool else values.astype(self.dtype)
        )

    def mask(self):
        on = self.rng.choice([self.boxes(), *[self.smooth() > level for level in (-0.3, 0, 0.3)]])
        return self.arranged(
            (on * self.numbers.integers(1, self.rng.choice([2, 4]), self.shape)).astype(self.dtype)
        )

    def labels(self):
        labels = (self.smooth() * 6).clip(-1)
        return self.arranged(labels.astype(self.rng.choice(["i1", "i4", "i8"])))

    def border(self):
        cval = self.rng.choice([1, 0.1, np.float32(0.7)]) if self.dtype.kind == "f" else 1
        return {"mode": self.rng.choice(MODES), **self.maybe(0.4, cval=cval)}

    def output(self):
        return self.maybe(0.2, output=self.rng.choice([np.float32, np.float64, "float64"]))

    def summing(self):
        """Integers of the input's own dtype overflow, and so do these."""
        output = self.maybe(0.15, output=self.rng.choice([np.uint8, np.int16, np.uint32]))
        return self.border() | self.output() | output

    def weights(self, shape):
        some = self.numbers.normal(size=shape).round(self.rng.choice([0, 9]))
        mirrored = some + self.rng.choice([1, -1]) * np.flip(some)
        return self.rng.choice([some, mirrored, np.ones(shape, int), np.ones(shape) / some.size])

    def some_axes(self):
        if self.rng.random() < 0.7:
            return {}
        self.axes = sorted(self.rng.sample(self.axes, self.rng.randint(1, self.ndim)))
        return {"axes": [axis - self.rng.choice([0, self.ndim]) for axis in self.axes]}

    def origin(self, lengths):
        return self.maybe(0.3, origin=[self.rng.randint(-(n // 2), (n - 1) // 2) for n in lengths])

    def footprint(self, name):
        if self.rng.random() < 0.5:
            footprint = ndimage.generate_binary_structure(len(self.axes), self.rng.randint(1, 3))
        else:
            footprint = self.numbers.random(self.each(1, 2, 3, 4)) < 0.6
            footprint.flat[self.rng.randrange(footprint.size)] = True
        return {name: footprint, **self.origin(footprint.shape)}

    def box(self):
        size = self.each(1, 2, 3, 3, 4, 9)
        return {
            "size": size,
            **self.origin(size),
            **self.border(),
            **self.maybe(0.2, mode=self.each(*MODES)),
        }

    def sampling(self):
        order = self.rng.choice([0, 1, 1, 2, 3, 3, 4, 5])
        return {
            "order": order,
            **self.border(),
            **self.output(),
            **self.maybe(0.1, output=np.int16),
            **self.maybe(0.1, prefilter=False),
        }


class LargeDraw(Draw):
    """From the least size that is served on, with any proportions, and with unusual labels."""

    grids = ([10], [40_000], [200, 300], [40, 41, 42])

    def __init__(self, name, seed):
        super().__init__(name, seed)
        voxels = 2 ** self.rng.choice([15, 15, 16, 16, 17, 17, 17, 17.5, 18, 18, 19, 21])
        short = self.rng.choices([None, None, None, None, 1, 3, 8], k=self.ndim - 1)
        lengths = self.rng.sample([*short, None], self.ndim)
        side = (voxels / np.prod([n or 1 for n in lengths])) ** (1 / lengths.count(None))
        self.shape = tuple(length or int(side) + 1 for length in lengths)

    def labels(self):
        labels = (self.smooth() * self.rng.choice([6, 6, 200, 30_000])).clip(0).astype("i4")
        if self.rng.random() < 0.3:
            labels[labels > labels.max() // 2] = self.rng.choice([0, 1_000_003])
        return self.arranged(labels.astype(self.rng.choice(["i4", "i8"])))


def _affine(d):
    matrix = np.eye(d.ndim) + d.numbers.normal(size=(d.ndim, d.ndim)) * d.rng.choice([0.1, 1])
    matrix = d.rng.choice(
        [matrix, matrix, (matrix * 2).round() / 2, np.array(d.each(0.3, 1, 1.5, 3, -1))]
    )
    options = {
        "offset": d.from_header(d.each(0, 0.5, -2.5, 3.3, 14)),
        **d.maybe(0.5, output_shape=tuple(d.each(1, 9, 20))),
    }
    if matrix.ndim == 2 and d.rng.random() < 0.3:
        matrix = np.block([[matrix, np.reshape(options["offset"], (-1, 1))], [np.zeros(d.ndim), 1]])
    return (d.image(), matrix), options | d.sampling()


def _points(d):
    points = d.numbers.uniform(-0.6, 1.6, (*d.rng.choice(d.grids), d.ndim)) * d.shape
    points = d.rng.choice(
        [points, (points * 2).round() / 2, points.astype("f4"), points.astype(int)]
    )
    return (d.image(), np.moveaxis(points, -1, 0)), d.sampling()


def _gaussian(d):
    options = d.some_axes() | d.border() | d.output() | d.maybe(0.2, radius=d.each(0, 2, 7))
    options |= d.maybe(0.3, order=d.each(0, 1, 2, 3)) if d.dtype != bool else {}
    options |= d.maybe(0.2, truncate=d.from_header(d.rng.choice([2.5, 3.3])), mode=d.each(*MODES))
    return (d.image(), d.from_header(d.each(0, 0.4, 1, 2.1, 2.5, 7))), options


def _one_axis(d, kernel):
    length = d.rng.choice([1, 2, 3, 4, 5, 9, 40])
    origin = d.maybe(0.3, origin=d.rng.randint(-(length // 2), (length - 1) // 2))
    options = d.summing() if kernel else d.border() | d.output()
    return (
        d.image(),
        d.weights(length) if kernel else length,
        d.rng.choice(d.axes),
    ), options | origin


def _correlation(d):
    options = d.some_axes() | d.summing()
    weights = d.weights(d.each(1, 2, 3, 3, 4, 5))
    return (d.image(), weights), options | d.origin(weights.shape)


def _edges(d):
    return (d.image(), d.rng.choice(d.axes)), d.summing() | d.maybe(0.2, mode=d.each(*MODES))


def _laplace(d, *sigma):
    options = d.some_axes() | d.summing() | d.maybe(0.2, mode=d.each(*MODES))
    return (d.image(), *sigma), options | d.maybe(0.3 * len(sigma), truncate=2.5)


def _ranks(d, *choices):
    # SciPy reads beyond a line that is shorter than the window.
    d.shape = d.shape if d.ndim > 1 else (max(*d.shape, 5),)
    image, options = d.image(), d.some_axes() | d.border()
    size = d.each(1, 2, 3, 3, 4, 5)
    options |= d.rng.choice([{"size": size, **d.origin(size)}, d.footprint("footprint")])
    count = np.count_nonzero(options.get("footprint", np.ones(size)))
    # SciPy's median of a line corrupts memory if the output is narrower than the input.
    return (image, *(choose(d, count) for choose in choices)), options | (
        d.output() if d.ndim > 1 else {}
    )


def _spline(d, *axis):
    options = d.maybe(0.8, mode=d.rng.choice(MODES)) | d.output() | d.maybe(0.1, output=np.int32)
    return (d.image(), d.rng.randint(2, 5), *axis), options


def _grey(d):
    options = d.some_axes() | d.output()
    return (d.image(),), options | d.rng.choice([d.box(), d.footprint("footprint") | d.border()])


def _binary(d, iterates=True):
    # SciPy's quick iterations corrupt memory if the structure is longer than an axis.
    d.shape = d.shape if iterates else tuple(max(length, 5) for length in d.shape)
    options = d.some_axes() | d.maybe(0.7 if iterates else 0.3, **d.footprint("structure"))
    options |= d.maybe(0.3, border_value=1) | d.maybe(0.4 if iterates else 0.9, mask=d.mask() > 0)
    structure, origin = options.get("structure"), options.get("origin", 0)
    # Without its centre, a structure may never come to rest.
    rests = structure is None or structure[tuple(np.array(structure.shape) // 2 + origin)]
    if iterates:
        options |= {"iterations": d.rng.choice([1, 1, 2, 5, 1 - rests]), "brute_force": True}
    elif not rests:
        del options["structure"]
        options.pop("origin", 0)
    return (d.mask(),), options


def _usual(d):
    return d.maybe(0.7, structure=ndimage.generate_binary_structure(d.ndim, d.rng.randint(1, 3)))


def _holes(d):
    d.shape = tuple(max(length, 3) for length in d.shape)
    in_slices = d.some_axes()
    structure = ndimage.generate_binary_structure(len(d.axes), d.rng.randint(1, 3))
    if d.rng.random() < 0.5:
        structure = np.expand_dims(structure, tuple({*range(d.ndim)} - {*d.axes}))
        return (d.mask(), structure), {}
    return (d.mask(),), in_slices | d.maybe(0.5, structure=structure)


def _grouped(d):
    return (d.image(), d.labels(), d.rng.choice([None, 1, [1], [3, 0, 1, 9], np.arange(1, 4)])), {}


def _by_label(d, *bins):
    """Mostly of present labels and of values that all differ, as SciPy's sort decides ties."""
    d.dtype = np.dtype(d.rng.choice(["f4", "f8", "i4", d.dtype]))
    distinct = d.numbers.permutation(np.prod(d.shape)).reshape(d.shape).astype(d.dtype)
    image, labels = d.rng.choice([distinct, distinct, distinct, d.image()]), d.labels()
    index = d.rng.choice(
        [np.unique(labels)] * 4
        + [[labels.max(), 9], labels.max()]
        + [None] * labels.max().clip(0, 1)
    )
    return (image, *bins, labels, index), {}


def _distances(d):
    steps = d.rng.choice([d.each(1, 0.7, 2.5, np.pi), d.each(0.1, 0.2, 0.3), [0.7] * d.ndim])
    options = d.maybe(0.7, sampling=d.from_header(steps)) | d.maybe(0.5, return_indices=True)
    mask = d.mask()
    return (d.rng.choice([mask, mask == 0]),), options


DRAWS = {
    "affine_transform": _affine,
    "map_coordinates": _points,
    "zoom": lambda d: (
        (d.image(), d.from_header(d.each(0.5, 0.6, 1, 1.4, 2, 2 / 3) if min(d.shape) > 1 else 2)),
        d.sampling() | d.maybe(0.5, grid_mode=True),
    ),
    "shift": lambda d: (
        (d.image(), d.from_header(d.each(0, 0.3, 0.5, -0.5, 1.5, -4, 20.2))),
        d.sampling(),
    ),
    "rotate": lambda d: (
        (
            d.image(),
            d.from_header(d.rng.choice([30, 45, 90, 180, -17.3])),
            d.rng.sample(d.axes, 2),
            d.rng.random() < 0.5,
        ),
        d.sampling(),
    ),
    "gaussian_filter": _gaussian,
    "gaussian_filter1d": lambda d: (
        (d.image(), d.from_header(d.rng.uniform(0.3, 4)), d.rng.choice(d.axes)),
        d.border() | d.output(),
    ),
    "uniform_filter": lambda d: ((d.image(),), d.some_axes() | d.box() | d.output()),
    **dict.fromkeys(["correlate1d", "convolve1d"], partial(_one_axis, kernel=True)),
    **{
        f"{name}_filter1d": partial(_one_axis, kernel=False)
        for name in ("uniform", "minimum", "maximum")
    },
    **dict.fromkeys(["correlate", "convolve"], _correlation),
    **dict.fromkeys(["sobel", "prewitt"], _edges),
    "laplace": _laplace,
    **dict.fromkeys(
        ["gaussian_laplace", "gaussian_gradient_magnitude"],
        lambda d: _laplace(d, d.from_header(d.rng.uniform(0.3, 3))),
    ),
    "median_filter": _ranks,
    "rank_filter": lambda d: _ranks(d, lambda d, count: d.rng.randrange(-count, count)),
    "percentile_filter": lambda d: _ranks(
        d, lambda d, _: d.from_header(d.rng.choice([-20, 0, 33.3, 50, 90, 100]))
    ),
    "spline_filter": _spline,
    "spline_filter1d": lambda d: _spline(d, d.rng.choice(d.axes)),
    **dict.fromkeys(["minimum_filter", "maximum_filter"], _grey),
    **{f"grey_{name}": _grey for name in ("erosion", "dilation", "opening", "closing")},
    **{f"binary_{name}": _binary for name in ("erosion", "dilation", "opening", "closing")},
    "binary_propagation": partial(_binary, iterates=False),
    "binary_fill_holes": _holes,
    "label": lambda d: ((d.mask(),), _usual(d) | d.maybe(0.2, output=np.int64)),
    "find_objects": lambda d: ((d.labels(),), d.maybe(0.3, max_label=3)),
    **dict.fromkeys(["sum", "sum_labels", "mean", "center_of_mass"], _grouped),
    **dict.fromkeys(["variance", "standard_deviation", "minimum", "maximum", "median"], _by_label),
    **dict.fromkeys(["minimum_position", "maximum_position", "extrema"], _by_label),
    "histogram": lambda d: _by_label(d, 0, 200, 7),
    "distance_transform_edt": _distances,
}


IN_SERIES = ["affine_transform", "zoom", "shift", "rotate"]
IN_SERIES += [
    name for name in DRAWS if {"axis", "axes"} & {*signature(getattr(ndimage, name)).parameters}
]
IN_SERIES = sorted({*IN_SERIES} - {"sobel", "prewitt", "gaussian_gradient_magnitude"})


def draw_call(name, seed, kind=Draw):
    """The arguments, and the keywords."""
    return DRAWS[name](kind(name, seed))


def draw_series(name, seed, kind=Draw):
    """A call on a volume, for a stack of such along a fourth axis that it leaves alone."""
    d = Draw(name, seed)
    while (
        (call := draw_call(name, d.rng.random(), kind))[0][0].ndim < 3
        or "axes" in call[1]
        or call[0][0].size > 2**18
    ):
        pass
    ((volume, *args), kwargs), at = call, d.rng.randrange(4)
    stack = [np.roll(volume, step, -1) for step in range(d.rng.choice([1, 3, 19]))]
    axes = [axis for axis in range(4) if axis != at]
    if "mask" in kwargs:
        kwargs["mask"] = np.stack([kwargs["mask"]] * len(stack), at)
    if name in ("zoom", "shift"):
        args[0] = np.insert(np.broadcast_to(args[0], 3), at, name == "zoom")
    elif name == "affine_transform":
        matrix = np.eye(4)
        matrix[np.ix_(axes, axes)] = np.diag(args[0]) if args[0].ndim == 1 else args[0][:3, :3]
        args[0], kwargs["offset"] = matrix, np.insert(kwargs["offset"], at, 0)
        kwargs["output_shape"] = tuple(
            np.insert(kwargs.get("output_shape", volume.shape), at, len(stack))
        )
    elif name == "rotate":
        args[1] = [axes[axis] for axis in args[1]]
    elif name.endswith("1d"):
        args[1] = d.rng.randrange(4)
    elif isinstance(kwargs.get("mode"), list) or d.rng.random() < 0.5:
        kwargs["axes"] = axes
    else:
        neutral = {"size": 1, "origin": 0, "order": 0, "radius": 0}
        kwargs |= {key: np.insert(kwargs[key], at, neutral[key]) for key in neutral.keys() & kwargs}
        kwargs |= {
            key: np.expand_dims(kwargs[key], at) for key in {"footprint", "structure"} & {*kwargs}
        }
        if name == "gaussian_filter":
            args[0] = np.insert(args[0], at, 0)
        elif args and isinstance(args[0], np.ndarray) and args[0].ndim == 3:
            args[0] = np.expand_dims(args[0], at)
    return (d.arranged(np.stack(stack, at)), *args), kwargs
