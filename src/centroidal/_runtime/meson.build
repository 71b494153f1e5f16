# threadpoolctl finds a pool by the name of its library file, hence the distinctive module name.
py.extension_module(
  'centroidal_pool',
  ['centroidal_pool.pyx', 'cpu.cpp', 'memory.cpp', 'pool.cpp'],
  dependencies: dependency('threads'),
  limited_api: '3.11',
  subdir: 'centroidal/_runtime',
  install: true,
)
