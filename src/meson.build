subdir('centroidal/_runtime')
subdir('centroidal/_kernels')

modules = run_command(
  py, '-c',
  '''import sys, pathlib
root = pathlib.Path(sys.argv[1])
print(*(file.relative_to(root).as_posix() for kind in ("*.py", "*.pyi") for file in root.rglob(kind)))''',
  meson.current_source_dir(),
  check: true,
)
py.install_sources(modules.stdout().split(), 'centroidal/py.typed', preserve_path: true)
