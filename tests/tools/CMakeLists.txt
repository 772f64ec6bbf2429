# SPDX-License-Identifier: GPL-2.0-only
add_executable(explain-speed explain_speed.c)
target_link_libraries(explain-speed PRIVATE command)

# What ping prints for two cables of Strix Halo, at rates that no guest reaches.
function(add_speed_test name gbps lane_gbps expected)
  add_test(NAME "ping-advice-${name}" COMMAND explain-speed ${gbps} ${lane_gbps})
  set_tests_properties("ping-advice-${name}" PROPERTIES PASS_REGULAR_EXPRESSION "^${expected}$")
endfunction()
set(line "[^\n]*\n")
add_speed_test(stock-firmware 43 20 "  It could be faster: ${line}[^\n]*H2H${line}end\n")
add_speed_test(h2h 72 20 "end\n")
add_speed_test(slower-than-firmware-explains 5 20 "end\n")
add_speed_test(slow-lanes 36 10 "[^\n]*trained at 10 ${line}[^\n]*Unplug both ends${line}end\n")
