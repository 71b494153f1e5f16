# Keep the names in step with __init__.py, and the features with _runtime/cpu.cpp.
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
  avx512 = ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl', '-mavx512vnni', '-mprefer-vector-width=512']
  targets = {'baseline': [], 'avx2': avx2, 'avx512': avx2 + avx512}
elif host_machine.cpu_family() == 'aarch64'
  targets = {'neon': []}
else
  targets = {'baseline': []}
endif

py.extension_module('rows', 'rows.pyx', limited_api: '3.11', subdir: 'centroidal/_kernels', install: true)

foreach isa, features : targets
  flags = []
  foreach feature : features
    flags += gnu + feature
  endforeach
  foreach family : ['kmeans', 'pca']
    py.extension_module(
      f'@family@_@isa@',
      family / 'module.pyx',
      cython_args: ['--module-name', f'centroidal._kernels.@family@_@isa@'],
      cpp_args: flags,
      limited_api: '3.11',
      subdir: 'centroidal/_kernels',
      install: true,
    )
  endforeach
endforeach
