"""Programs as users write them, with no word of torch_volops.

Each has `job(folder)`, which reads what devkit/datasets.py wrote, and gives arrays by name.
`python -m devkit.programs NAME FOLDER RESULT` runs one, and stores those with its seconds.
"""
