# Defines Tilescope::tilescope, the shared library, and Tilescope::static.
if(TARGET Tilescope::tilescope)
  return()
endif()
get_filename_component(_tilescope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(Tilescope::tilescope SHARED IMPORTED)
set_target_properties(Tilescope::tilescope PROPERTIES
  IMPORTED_LOCATION "${_tilescope_prefix}/lib/libtilescope.so.1"
  IMPORTED_SONAME libtilescope.so.1
  INTERFACE_COMPILE_DEFINITIONS TILESCOPE_INLINE_BLOCKS
  INTERFACE_INCLUDE_DIRECTORIES "${_tilescope_prefix}/include")

add_library(Tilescope::static STATIC IMPORTED)
set_target_properties(Tilescope::static PROPERTIES
  IMPORTED_LOCATION "${_tilescope_prefix}/lib/libtilescope.a"
  INTERFACE_COMPILE_DEFINITIONS TILESCOPE_INLINE_BLOCKS
  INTERFACE_INCLUDE_DIRECTORIES "${_tilescope_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;m;dl")

unset(_tilescope_prefix)
