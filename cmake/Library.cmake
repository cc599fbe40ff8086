function(tilewright_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${TILEWRIGHT_WERROR}>:-Werror>)
  # With optimisation, GCC gives these wrongly for the insides of std::string, std::variant and fmt.
  target_compile_options(${target} PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overflow>)
  # In a unity build, GCC takes every source file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# tilewright_library(<name> <folder> [RECURSE] [USES <target>...] [PRIVATE <target>...])
#
# Makes the static library tilewright_<name> of the sources in <folder>, a path from the project's root.
# Its include directory holds only a link to that folder, so a header is found only by the libraries that USE it.
function(tilewright_library name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "RECURSE" "" "USES;PRIVATE")
  if(arg_RECURSE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  else()
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  endif()

  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${include_root}/${folder} SYMBOLIC)

  add_library(tilewright_${name} STATIC ${sources})
  target_include_directories(tilewright_${name} PUBLIC ${include_root})
  target_link_libraries(tilewright_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  tilewright_warnings(tilewright_${name})
endfunction()
