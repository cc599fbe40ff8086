include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The component `runtime` holds copies of the shared libraries that ours need. Only archives and wheels take it.
set(runtime_folder ${CMAKE_INSTALL_LIBDIR}/tilewright)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Tilewright)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tilewright)

set(installed tilewright)
set_target_properties(tilewright PROPERTIES INSTALL_RPATH $ORIGIN/tilewright)
if(TILEWRIGHT_PROGRAM)
  list(APPEND installed tune)
  file(RELATIVE_PATH from_program /${CMAKE_INSTALL_BINDIR} /${runtime_folder})
  set_target_properties(tune PROPERTIES INSTALL_RPATH $ORIGIN/${from_program})
  install(DIRECTORY search-spaces DESTINATION ${CMAKE_INSTALL_DATADIR}/tilewright PATTERN __pycache__ EXCLUDE)
endif()
set_target_properties(${installed} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${installed} EXPORT Tilewright RUNTIME_DEPENDENCY_SET needed
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/tilewright/third_party)
install(RUNTIME_DEPENDENCY_SET needed
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so"
        LIBRARY DESTINATION ${runtime_folder} COMPONENT runtime EXCLUDE_FROM_ALL)

install(DIRECTORY deploy/include/tilewright TYPE INCLUDE)
file(REAL_PATH ${TILEWRIGHT_DLPACK_HEADER} dlpack_header)
install(FILES ${dlpack_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tilewright/third_party/dlpack)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tilewright)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tilewright)
# Where the manual's link to it leads.
install(FILES tests/deploy/users/server.c DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tilewright/tests/deploy/users)

install(EXPORT Tilewright NAMESPACE Tilewright:: FILE TilewrightConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(TilewrightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/tilewright.pc.in tilewright.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/TilewrightConfigVersion.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/tilewright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME tilewright-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_STRIP_FILES ON)
  foreach(component tilewright runtime)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Tilewright ${component} /)
  endforeach()
  include(CPack)
endif()
