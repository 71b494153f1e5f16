project(
  'centroidal',
  'c', 'cpp', 'cython',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'cpp_std=c++17', 'cython_language=cpp'],
)

py = import('python').find_installation(pure: false)
cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'msvc'
  error('The kernels need GCC or Clang vector extensions. On Windows set CC=clang-cl and CXX=clang-cl.')
endif

# clang-cl takes GCC-style options behind a prefix.
gnu = cpp.get_id() == 'clang-cl' ? '/clang:' : ''

# Exact labels need every rounding to happen as written, so nothing is fused unless the code asks.
add_project_arguments(gnu + '-ffp-contract=off', gnu + '-fno-math-errno', language: 'cpp')
# Cython's output trips these: each module uses only some primitives, and returns structs unset on errors.
add_project_arguments(
  cpp.get_supported_arguments('-Wno-unused-function', '-Wno-maybe-uninitialized', '-Wno-uninitialized'),
  language: 'cpp',
)
add_project_arguments(
  '-X', 'boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False',
  '-I', meson.current_source_dir() / 'src',
  language: 'cython',
)

subdir('src')
