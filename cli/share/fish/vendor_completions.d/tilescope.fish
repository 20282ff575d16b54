# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_tilescope_global_optspecs
    string join \n h/help V/version
end

function __fish_tilescope_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_tilescope_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_tilescope_using_subcommand
    set -l cmd (__fish_tilescope_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c tilescope -n "__fish_tilescope_needs_command" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_needs_command" -s V -l version -d 'Print version'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "probe" -d 'List every source of GPU figures: whether it works, and if not, what to do'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "top" -d 'Show the load of each GPU and of each process on it'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "serve" -d 'Sample this device with no app, for clients elsewhere, until interrupted'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "run" -d 'Run an unmodified EGL or GLX app with the overlay'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "android" -d 'Restart a debuggable Android app with the overlay, through adb'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "ctl" -d 'Steer a running app: its view, marks, recording, settings and tunables'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "explain" -d 'Measure which of a running app\'s programs and passes take the time. Its picture stands still for up to 10 s'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "report" -d 'Print the summary of a capture, and check it against budgets'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "compare" -d 'Say whether runs after a change are better or worse than runs before it'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "export" -d 'Turn a capture into CSV, or a trace for Perfetto'
complete -c tilescope -n "__fish_tilescope_needs_command" -f -a "view" -d 'Open the timeline and the other panels in a window, on a capture or a running app'
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -l bundle -d 'Also save what was read as a .tar.gz, for a bug report; --root replays it' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -l root -d 'The folder that holds proc and sys, as in a container; or a bundle from `probe --bundle`' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -l counter-group -d 'The group of hardware counters to read, where there are groups' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -l json -d 'Print one line of JSON'
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -l ftrace -d 'Also trace each GPU job through the kernel\'s tracefs, which needs root'
complete -c tilescope -n "__fish_tilescope_using_subcommand probe" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l save -d 'Also write a capture' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l count -d 'Stop after this many intervals' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l interval -d 'The time that each set of figures covers' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l root -d 'The folder that holds proc and sys, as in a container; or a bundle from `probe --bundle`' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l counter-group -d 'The group of hardware counters to read, where there are groups' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l json -d 'Print one line of JSON for each interval'
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l csv -d 'Print CSV, with a row for each device and process in each interval'
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -l ftrace -d 'Also trace each GPU job through the kernel\'s tracefs, which needs root'
complete -c tilescope -n "__fish_tilescope_using_subcommand top" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l metrics -d 'Answer Prometheus\'s scrapes, which need no token, at a port on loopback or at HOST:PORT' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l token-file -d 'A file with the token that TCP clients must give; needed beyond loopback' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l set -d 'Any setting, such as period_ms=250, record=FILE or record_dir=DIR' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l root -d 'The folder that holds proc and sys, as in a container; or a bundle from `probe --bundle`' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l counter-group -d 'The group of hardware counters to read, where there are groups' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -l ftrace -d 'Also trace each GPU job through the kernel\'s tracefs, which needs root'
complete -c tilescope -n "__fish_tilescope_using_subcommand serve" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand run" -l set -d 'A setting. It may be given many times, and overrides the TILESCOPE variable' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand run" -l strict -d 'For scripts: stay as the app\'s parent, and exit with 1 if it showed no frame, or with 2 if a setting was refused or could not be carried out'
complete -c tilescope -n "__fish_tilescope_using_subcommand run" -l shader-statistics -d 'Have Mesa compile each shader afresh and give its statistics, and keep the GLSL'
complete -c tilescope -n "__fish_tilescope_using_subcommand run" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -s s -l serial -d 'The device, if adb sees several [default: the ANDROID_SERIAL variable]' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l set -d 'A setting. It may be given many times' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l port -d 'The port on this machine that leads to the app [default: a free one]' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l summary -d 'Save the run\'s summary here at the end' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l layers -d 'The folder with a layer for each ABI [default: where `make android` or `make install` put it]' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l undo -d 'Only put back what a run that was cut off has left on the device'
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -l linked -d 'The app has Tilescope in it, and needs no layer'
complete -c tilescope -n "__fish_tilescope_using_subcommand android" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "toggle" -d 'Hide the overlay, or bring it back'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "view" -d 'Show one view: off, hud or full'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "panel" -d 'Open the full view on one panel: timeline, counters, hitches, advice, passes, cost, shaders, memory, processes, blocks, sources or tunables'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "reset" -d 'Start the HUD\'s statistics and its list of hitches again'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "mark" -d 'Add a mark to the graphs and the capture'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "record" -d 'Start recording to a new file on the app\'s machine'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "stop" -d 'Stop recording, and wait until the file is complete'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "group" -d 'Read another group of hardware counters'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "period" -d 'Change the sampling period'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "set" -d 'Change a setting'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "tune" -d 'Change a tunable'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and not __fish_seen_subcommand_from toggle view panel reset mark record stop group period set tune tunables" -a "tunables" -d 'List the tunables, with their values and what they accept'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from toggle" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from toggle" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from view" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from view" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from panel" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from panel" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from reset" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from reset" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from mark" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from mark" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from record" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from record" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from stop" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from stop" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from group" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from group" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from period" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from period" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from set" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from set" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from tune" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from tune" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from tunables" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand ctl; and __fish_seen_subcommand_from tunables" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand explain" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand explain" -l json -d 'Print the result as JSON'
complete -c tilescope -n "__fish_tilescope_using_subcommand explain" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l from -d 'Leave out what came before this many seconds into the capture, or before this mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l to -d 'Leave out what came after this time or mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l symbols -d 'A folder of unstripped builds, which add names, files and lines to stacks; may be repeated' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l html -d 'Also write one page that opens offline' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l max -d 'Exit with 1 if a figure of the JSON summary is above a limit, as in frame_ms.p99=20' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l min -d 'Exit with 1 if a figure is below a limit, as in fps=55' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l groups -d 'A TOML or CSV file of derived counters, which join the measured ones' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -l json -d 'Print the JSON that summary=FILE writes'
complete -c tilescope -n "__fish_tilescope_using_subcommand report" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l before -d 'The files of the runs before the change' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l after -d 'The files of the runs after it' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l fail-if-worse -d 'Exit with 1 if a figure is worse by more than this, and not by chance, as in frame_ms.p50=3%' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l html -d 'Also write one page that opens offline' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l from -d 'Leave out what came before this many seconds into the capture, or before this mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l to -d 'Leave out what came after this time or mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l symbols -d 'A folder of unstripped builds, which add names, files and lines to stacks; may be repeated' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l groups -d 'A TOML or CSV file of derived counters, which join the measured ones' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -l json -d 'Print JSON, with every figure'
complete -c tilescope -n "__fish_tilescope_using_subcommand compare" -s h -l help -d 'Print help'
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -l from -d 'Leave out what came before this many seconds into the capture, or before this mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -l to -d 'Leave out what came after this time or mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -l symbols -d 'A folder of unstripped builds, which add names, files and lines to stacks; may be repeated' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -l what -d 'What to export. All but the trace are CSV' -r -f -a "raw\t'Every sample, frame, span, mark and event, one to a row'
counters\t'The GPUs\' and the system\'s counters: a row for each period and a column for each counter'
marks\t'The app\'s marks, and edits of tunables'
user-counters\t'The app\'s own counters: a row for each period and a column for each counter'
user-timing\t'The app\'s timing blocks, on the CPU and on the GPU'
definitions\t'The app, devices, sources, counters, threads, render targets, programs and tunables'
tasks\t'The GPUs\' tasks, and the app\'s calls to the driver'
frames\t'Every presented frame'
trace\t'Chrome trace JSON, which Perfetto opens'"
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -s o -l output -d 'Where to write, instead of standard output' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -l groups -d 'A TOML or CSV file of derived counters, which join the measured ones' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand export" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l from -d 'Leave out what came before this many seconds into the capture, or before this mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l to -d 'Leave out what came after this time or mark' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l symbols -d 'A folder of unstripped builds, which add names, files and lines to stacks; may be repeated' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l token-file -d 'A file with the token that the app asks for' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l groups -d 'The TOML or CSV file that derived counters and groups are loaded from and saved to' -r -F
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -l memory-mb -d 'How much to keep in memory; past it, the oldest data makes room' -r
complete -c tilescope -n "__fish_tilescope_using_subcommand view" -s h -l help -d 'Print help'
