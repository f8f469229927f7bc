c2bridge_add_folder()
target_link_libraries(c2bridge PRIVATE DNNL::dnnl hwy::hwy)

# Each Highway target is another compilation of every vector loop, and these two are rare by now.
target_compile_definitions(c2bridge PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4)")
# Vectorises plain loops of unknown length, which -O2 alone does not.
target_compile_options(c2bridge PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)
