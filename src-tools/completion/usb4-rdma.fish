# SPDX-License-Identifier: GPL-2.0-only

function __usb4_rdma_after --argument-names verbs
    complete usb4-rdma -n "__fish_seen_subcommand_from $verbs" $argv[2..]
end

complete usb4-rdma -f -l help -d 'Show the help'
complete usb4-rdma -n __fish_use_subcommand -l version -d 'Show the version'
complete usb4-rdma -n __fish_use_subcommand -a 'setup status run hosts ip env doctor ping bench bundle provider help'

__usb4_rdma_after help -a 'setup status run hosts ip env doctor ping bench bundle provider'

__usb4_rdma_after 'status hosts doctor provider' -l json -d 'Print JSON'
__usb4_rdma_after 'status run hosts ip env doctor bundle provider' -l root -xa '(__fish_complete_directories)' -d 'Work on the system in a directory'
__usb4_rdma_after 'doctor provider' -l pid -xa '(__fish_complete_pids)' -d 'Go by what a process sees'

__usb4_rdma_after setup -l exclusive -d 'Leave no ring to thunderbolt-net'
__usb4_rdma_after setup -l no-exclusive -d 'Leave a ring to thunderbolt-net'
__usb4_rdma_after setup -l enroll -d 'Queue the key again'
__usb4_rdma_after setup -l withdraw -d 'Withdraw the request to enroll the key'
__usb4_rdma_after setup -l countdown -x -d 'How long the enrollment screen waits'
__usb4_rdma_after setup -l config-only -d 'Leave the running kernel alone'
__usb4_rdma_after setup -l refresh-memlock -d 'Only let your memlock limits win'
__usb4_rdma_after setup -l finish -d 'Ask nothing, as at boot'

__usb4_rdma_after status -l prometheus -d 'Print metrics'
__usb4_rdma_after status -l watch -d 'Show the rates each second'
__usb4_rdma_after status -l wait -x -d 'Wait for a peer'
__usb4_rdma_after status -l peers -x -d 'How many peers to wait for'

__usb4_rdma_after run -F -l require-rdma -d 'Fail if the command has not used RDMA'
__usb4_rdma_after run -l wait -x -d 'Wait for another host'

__usb4_rdma_after hosts -l format -xa 'mpi llama' -d 'Print the list for a program'
__usb4_rdma_after env -l format -xa 'shell systemd container' -d 'What reads the variables'

__usb4_rdma_after doctor -s v -l verbose -d 'Show every check'
__usb4_rdma_after doctor -l bundle -rF -d 'Diagnose a bundle'
__usb4_rdma_after doctor -l fix -d 'Apply the safe fixes'
__usb4_rdma_after doctor -l yes -d 'Do not ask'
__usb4_rdma_after doctor -l list -d 'Name the checks'

__usb4_rdma_after ping -l listen -d 'Be the other side'
__usb4_rdma_after ping -l port -x -d 'The TCP port'
__usb4_rdma_after bench -l listen -d 'Be the other side'
__usb4_rdma_after bench -l port -x -d 'The TCP port'
__usb4_rdma_after bench -l json -d 'Print JSON'
__usb4_rdma_after bench -l runs -x -d 'How often to measure'
__usb4_rdma_after bench -l device -x -d 'Another RoCE device'

__usb4_rdma_after bundle -s o -l output -rF -d 'The file to write'

__usb4_rdma_after provider -F -a 'list install build container-flags follow-host cdi refresh clean'
__usb4_rdma_after provider -l container -x -d 'Serve a toolbox or distrobox'
__usb4_rdma_after provider -l copy -d 'Install copies'
__usb4_rdma_after provider -l output -xa '(__fish_complete_directories)' -d 'Where to build'

functions --erase __usb4_rdma_after
