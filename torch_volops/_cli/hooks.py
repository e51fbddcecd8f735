"""Loads each adapter when its library is imported."""

from .._patching.imports import import_with, when_imported


def install() -> None:
    # Two steps, since the program may be importing the adapter itself when the library arrives.
    when_imported("torch_volops._torch", lambda module: module.enable())
    when_imported("torch_volops.ndimage", lambda module: module._enable_from_the_start())
    import_with("scipy.ndimage", "torch_volops.ndimage")
    for adapter, libraries in (
        ("torch_volops.monai", ["monai"]),
        ("torch_volops.nnunet", ["nnunetv2", "batchgeneratorsv2", "acvl_utils"]),
        ("torch_volops.skimage", ["skimage"]),
        ("torch_volops.totalsegmentator", ["totalsegmentator"]),
    ):
        when_imported(adapter, lambda module: module._ADAPTER.apply_on_import())
        for library in libraries:
            import_with(library, adapter)
