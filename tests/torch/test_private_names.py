"""A torch that lacks one of the private names that we use still runs the ops, and warns."""

import os

import pytest

from tests.processes import run_code
from torch_volops._torch.core import private_names

SCRIPT = """
    import os, pkgutil, sys, traceback, warnings
    import torch, torch._decomp, torch.fx.experimental.symbolic_shapes
    from torch.nn import functional

    resolve = pkgutil.resolve_name

    def use_without(lacking):
        def resolve_the_rest(path):
            print(path) if lacking is None else None
            return resolve("torch:no_such_name" if path == lacking else path)

        pkgutil.resolve_name = resolve_the_rest
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            import torch_volops as tv

            x = torch.randn(2, 6, 6, 6, requires_grad=True)
            with tv.enabled():
                routed = functional.max_pool3d(x, 2)
            tv.disable()
            results = [routed, tv.MaxPool3d(2)(x), functional.max_pool3d(x, 2)]
            grads = [torch.autograd.grad(result.sum(), x)[0] for result in results]
            assert tv.dilate3d(x.detach(), tv.ball(1)).shape == x.shape
            assert tv.warp3d(x[0], torch.eye(4)).shape == x[0].shape
        assert all(torch.equal(result, results[2]) for result in results)
        assert all(torch.equal(grad, grads[2]) for grad in grads)
        said = [str(w.message) for w in caught if "torch_volops" in str(w.message)]
        assert len(said) == bool(lacking), said
        assert all(lacking.replace(":", ".") in message for message in said)

    for lacking in os.environ["LACKING"].split() or [None]:
        if os.fork() == 0:  # spares importing torch again
            try:
                use_without(lacking)
            except BaseException:
                sys.exit(f"without {lacking}: {traceback.format_exc()}")
            sys.stdout.flush()
            os._exit(0)
        assert os.wait()[1] == 0
"""


def test_this_torch_has_every_name():
    assert private_names.MISSING == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_each_name_can_go_missing():
    names = run_code(SCRIPT, LACKING="").stdout
    assert len(names.split()) > 20
    run_code(SCRIPT, LACKING=names)
