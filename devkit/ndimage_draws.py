"""Seeded random calls of the functions that torch_volops.ndimage serves.

Noise alone would hide what users notice, so many inputs are masks, constants, plateaus and equal
objects, and many arguments are halves, factors of 2, or typed as a NIfTI header gives them.
"""

import random
from functools import partial

import numpy as np
from scipy import ndimage

DTYPES = ["f4", "f4", "f8", "f8", "u1", "i2", "u2", "i4", "i8", "?"]
MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect"]


class Draw:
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
        order = self.rng.choice([0, 1, 1, 3, 3])
        return {
            "order": order,
            **self.border(),
            **self.output(),
            **self.maybe(0.1, output=np.int16),
        }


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
    points = (
        d.numbers.uniform(-0.6, 1.6, (*d.rng.choice([[50], [4, 9], [3, 4, 5], [2] * 4]), d.ndim))
        * d.shape
    )
    points = d.rng.choice(
        [points, (points * 2).round() / 2, points.astype("f4"), points.astype(int)]
    )
    return (d.image(), np.moveaxis(points, -1, 0)), d.sampling()


def _gaussian(d):
    options = d.some_axes() | d.border() | d.output() | d.maybe(0.2, radius=d.each(0, 2, 7))
    options |= d.maybe(0.2, truncate=d.from_header(d.rng.choice([2.5, 3.3])), mode=d.each(*MODES))
    return (d.image(), d.from_header(d.each(0, 0.4, 1, 2.1, 2.5, 7))), options


def _median(d):
    # SciPy reads beyond a line that is shorter than the window.
    d.shape = d.shape if d.ndim > 1 else (max(*d.shape, 5),)
    image, options = d.image(), d.some_axes() | {"size": d.each(1, 3, 3, 5)} | d.border()
    # SciPy's median of a line corrupts memory if the output is narrower than the input.
    return (image,), options | (d.output() if d.ndim > 1 else {})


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
    return (d.mask(),), _usual(d)


def _grouped(d):
    return (d.image(), d.labels(), d.rng.choice([None, 1, [1], [3, 0, 1, 9], np.arange(1, 4)])), {}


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
    "median_filter": _median,
    **dict.fromkeys(["minimum_filter", "maximum_filter"], _grey),
    **{f"grey_{name}": _grey for name in ("erosion", "dilation", "opening", "closing")},
    **{f"binary_{name}": _binary for name in ("erosion", "dilation", "opening", "closing")},
    "binary_propagation": partial(_binary, iterates=False),
    "binary_fill_holes": _holes,
    "label": lambda d: ((d.mask(),), _usual(d) | d.maybe(0.2, output=np.int64)),
    "find_objects": lambda d: ((d.labels(),), d.maybe(0.3, max_label=3)),
    **dict.fromkeys(["sum", "sum_labels", "mean", "center_of_mass"], _grouped),
    "distance_transform_edt": _distances,
}


def draw_call(name, seed):
    """The arguments, and the keywords."""
    return DRAWS[name](Draw(name, seed))
