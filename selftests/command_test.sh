#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The tagheap command against the module.
# shellcheck disable=SC2317

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
# shellcheck source=selftests/lib/tidy.sh
. "$(dirname "$0")/lib/tidy.sh"

work=$(mktemp -d)
chmod 777 "$work"
cd "$work" || exit

# outcome COMMAND...: its exit status, then its standard error.
outcome() {
	status=0
	"$@" >stdout 2>stderr || status=$?
	echo "$status $(cat stderr)"
}

as_nobody() {
	su nobody -c "PATH=$PATH; $*"
}

create_list_unlink() {
	equal 'There are no heaps.' "$(tagheap status)"
	matches '^Created heap [0-9]+ \(one\), which has 1.00 MiB and may grow to 64.0 MiB' \
		"$(tagheap create one --limit 64m --minimum 1MiB)"
	id=$(figure id "$(tagheap create two --contiguous --json)")
	matches '^1 .*the name is taken' "$(outcome tagheap create one)"
	matches '^1 .*1 to 63 bytes' "$(outcome tagheap create '')"
	matches ' user +root +0 +1.00 MiB +64.0 MiB +one$' "$(tagheap list)"
	matches "^\\{\"id\":$id,\"name\":\"two\",\"kind\":\"contiguous\"" "$(tagheap list --json)"
	tagheap unlink one
	tagheap unlink "$id"
	equal "1 tagheap: no heap 'one'. 'tagheap list' shows what there is" \
		"$(outcome tagheap status one)"
}

status_is_exact() {
	tagheap create heap --minimum 1M --limit 1M
	pid=$(tenant worker heap quota 512K take 10 8K keep 2 ask 600K | tee -a pids)
	json=$(tagheap status heap --json)
	equal '1 1048576 40960 1007616 5 6' "$(for key in clients capacity used free blocks holes; do
		figure "$key" "$json"
	done | xargs)"
	matches '"bytes":614400,.*"cause":"quota","command":"worker"' "$json"
	text=$(tagheap status)
	matches '^  free +984 KiB +96.1% +in 6 holes$' "$text"
	matches '^  largest hole +944 KiB +fragmentation 4.1%$' "$text"
	matches "^worker\\[$pid\\] +40.0 KiB +3.9% +5 +0 B +512 KiB$" "$text"
	tenant greedy heap ask 2M >>pids
	matches '^That request alone is larger' "$(tagheap status heap)"
	matches '^the client has used up its quota' "$text"
	equal 1 "$(echo "$text" | grep -c '^worker.* B ')"
}

map_is_exact() {
	tagheap create heap --minimum 64K --limit 64K
	{
		tenant first heap take 4 4K keep 2
		tenant second heap take 1 20K publish name 8K
		tenant third heap take 1 6656
	} >>pids
	matches '^ +0 B  \.{4}B{4}\.{4}B{38}b\.{13}$' "$(tagheap map heap --rows 1)"
	text=$(tagheap map heap --rows 1 --by owner)
	matches '^ +0 B  \.{4}[BC]{4}\.{4}[BC]{4}A{20}[BC]{8}D{6}d\.{13}$' "$text"
	matches '^A +second\[[0-9]+\] +1 +20.0 KiB +31.2%$' "$text"
	matches '^ +4.00 KiB +2 +8.00 KiB +#{12}$' "$text"
	tagheap dump heap heap.dump
	equal "$text" "$(tagheap map --dump heap.dump --rows 1 --by owner)"
	tagheap map heap --svg heap.svg
	matches '>8.00 KiB in 2 holes<' "$(cat heap.svg)"
}

trim_and_check() {
	tagheap create heap
	tenant worker heap take 1 4K take 8 1M drop 100 >>pids
	json=$(tagheap trim heap --json)
	test "$(figure capacity "${json#*after}")" -le 1048576
	# The module may have trimmed some by itself.
	test "$(figure trimmed "$json")" -le "$(figure capacity "$json")"
	equal 4096 "$(figure used "${json#*after}")"
	matches '^heap [0-9]+ \(heap\): every invariant holds$' "$(tagheap check heap)"
}

collect_frees_cycles() {
	tagheap create heap --minimum 1M
	tenant worker heap list root node 5 100 cycles 10 1K >>pids
	text=$(tagheap collect heap)
	matches 'freed 10 objects, with 10.0 KiB$' "$text"
	matches '^before .* 16$' "$text"
	matches '^after .* 6$' "$text"
}

names_stay_text() {
	name=$(printf '<a>&"\\\033[2J\n\377\345\240\206')
	shown=$(printf '<a>&"\\\\x1b[2J\\x0a\\xff\345\240\206')
	json=$(printf '"<a>&\\"\\\\\\u001b[2J\\n\\\\xff\345\240\206"')
	tagheap create "$name" --limit 1M | grep -F "$shown"
	tenant "$name" "$name" cache "$name" 1 64 ask 1M >>pids

	while read -r times command; do
		# shellcheck disable=SC2086
		tagheap $command "$name" >text
		# shellcheck disable=SC2086
		tagheap $command "$name" --json >json
		equal "$command $times" "$command $(grep -cF "$shown" text)"
		grep -F "\"name\":$json" json
		equal 1 "$(wc -l <json)"
		equal '' "$(cat text json | tr -dc '\033\377')"
	done <<-END
		5 status
		3 top --delay 0.1
		2 map --by owner
		1 check
		1 trim
	END
	tagheap list | grep -F "$shown"
	equal 3 "$(tagheap map "$name" --by owner --svg - | grep -cF '&#60;a&#62;&#38;&#34;\\x1b[')"
	tagheap unlink "$name" | grep -F "$shown"
	outcome tagheap status "$name" | grep -F "no heap '$shown'"
}

top_sums_size_classes() {
	tagheap create heap
	tenant one heap take 100 16 take 1 32 cache twin 1 16 cache twin 2 16 >>pids
	tenant two heap take 50 16 >>pids
	equal '150 (several) size-16,2 one twin,1 one size-32,1 one twin' \
		"$(tagheap top --delay 0.1 --sort blocks | sed '1,/CACHE$/d; s/\[[0-9]*\]//' |
			awk '$4 == 0 { print $6, $8, $9 }' | paste -sd,)"
}

top_on_a_terminal() {
	tagheap create heap
	tenant big heap take 1 1M >>pids
	tenant many heap take 100 16 >>pids
	screens=$(on-terminal 'sorted by used' b 'blocks' q -- tagheap top)
	matches '1 heap, 2 clients, 1 cache, sorted by used' "$screens"
	matches 'big\[.*many\[.*size-16' "$(echo "$screens" | tr -d '\n')"
}

drivers_heaps() {
	modprobe tagheap_careless
	trap 'rmmod tagheap_careless' EXIT
	matches ' kernel +root +0 .* plain$' "$(tagheap list)"
	text=$(tagheap status sram)
	matches '^  free +15.9 KiB +99.4% +in 1 hole$' "$text"
	matches '^\(driver\) +104 B ' "$text"
	matches '^1 request refused. The cause of the latest was limit:' "$text"
	matches '\(driver\) +ring\\x0a$' "$(tagheap top plain --delay 0.1)"
	matches '^A +\(driver\) +1 +104 B ' "$(tagheap map sram --by owner)"
	matches '^S +slabs ' "$(tagheap map plain)"
	tagheap check plain
	for command in trim collect compact unlink; do
		matches "^1 .*\\(plain\\) is a driver's" "$(outcome tagheap "$command" plain)"
	done
}

replay_agrees_with_native() {
	head -n "$(soak_size 5000 400000)" /traces/cc1.rep >part.rep
	printf 'a 900000 2000000\nr 900000 5000000\na 900001 100 4096\n' >>part.rep
	device=$(tagheap replay --json part.rep)
	native=$(tagheap replay --json --native part.rep)
	equal "${native%%,\"peak_footprint*}" "${device%%,\"peak_footprint*}"
	# They are equal, unless the module trims in the background on the way.
	apart=$(($(figure peak_footprint "$device") - $(figure peak_footprint "$native")))
	test $((${apart#-} * 100)) -lt "$(figure peak_footprint "$native")"
}

replay_options() {
	printf 'a 0 100\r\na 1 200000\r\nf -1\r\nr 0 0\r\nf 1' >small.rep
	equal 3 "$(tagheap replay --policy all --json <small.rep | grep -c '"peak_live":200100')"
	matches '^1 tagheap: small.rep:2: .* refused: the heap is too full' \
		"$(outcome tagheap replay --limit 128K small.rep)"
	# More than the guest has memory for, were it all touched.
	kib=$(awk '/^MemTotal/ { print $2 }' /proc/meminfo)
	printf 'a 0 %s\n' $((2 * kib << 10)) >huge.rep
	matches '^1 .* refused: the system is out of memory' "$(outcome tagheap replay huge.rep)"
	printf 'r 0 %s\n' $((3 * kib << 10)) >>huge.rep
	matches '^1 tagheap: huge.rep:2: .* too little memory' \
		"$(outcome tagheap replay --native huge.rep)"
	text=$(tagheap replay --show small.rep)
	matches 'fullest, after 2 of 4 operations' "$text"
	matches '^used +200112$' "$text"
}

other_users() {
	mode=$(stat -c %a /dev/tagheap)
	chmod 600 /dev/tagheap
	matches '^1 .*permission denied; run as root or join' "$(outcome as_nobody tagheap list)"
	as_nobody 'echo a 0 1 | tagheap replay --native'
	chmod 666 /dev/tagheap
	tagheap create private
	as_nobody tagheap create own
	as_nobody tenant worker own take 2 8K ask 2G >>pids

	matches '^1 .*only root sees the others' "$(outcome as_nobody tagheap status private)"
	matches '^0 .*only root may read /sys/kernel/debug' "$(outcome as_nobody tagheap status own)"
	matches '^worker\[[0-9]+\] +16.0 KiB ' "$(cat stdout)"
	matches 'The cause of the latest was limit' "$(cat stdout)"
	matches '^A +worker' "$(as_nobody tagheap map own --by owner)"
	matches '^1 .*Run this as root' "$(outcome as_nobody tagheap top)"
	matches '^1 .*Run as root, or add --native' \
		"$(outcome as_nobody 'echo a 0 1 | tagheap replay --policy implicit')"
	matches 'user heap of nobody' "$(tagheap status own)"

	as_nobody "tenant loner '' take 1 4K" >>pids
	id=$(tagheap list | awk 'END { print $1 }')
	as_nobody tagheap check "$id"
	matches '^1 .*has no name.* root' "$(outcome as_nobody tagheap trim "$id")"
	matches '^1 .*has no name' "$(outcome tagheap unlink "$id")"
	chmod "$mode" /dev/tagheap
}

# without PATH COMMAND...: run it with an empty directory mounted over PATH.
without() {
	# shellcheck disable=SC2016
	outcome unshare -m sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$@"
}

missing_debugfs_or_device() {
	tagheap create heap
	remedy="debugfs is not mounted. As root, run 'mount -t debugfs none /sys/kernel/debug'"
	equal "1 tagheap: $remedy" "$(without /sys/kernel/debug tagheap top)"
	matches "^0 .*$remedy" "$(without /sys/kernel/debug tagheap status)"
	matches "^1 .*$remedy" "$(without /sys/kernel/debug tagheap replay --show)"
	matches '^1 .*the module is loaded, but /dev/tagheap is missing' "$(without /dev tagheap list)"
}

missing_module() {
	eventually rmmod tagheap
	for command in list status top 'map a' 'create a' 'unlink a' 'check a' 'dump a b' \
		'replay /traces/cc1.rep'; do
		# shellcheck disable=SC2086
		outcome tagheap $command
	done >outcomes
	modprobe tagheap
	equal 9 "$(grep -c "^1 .*the module is not loaded; run 'modprobe tagheap'" outcomes)"
}

for test in create_list_unlink status_is_exact map_is_exact trim_and_check collect_frees_cycles \
	names_stay_text top_sums_size_classes top_on_a_terminal drivers_heaps \
	replay_agrees_with_native replay_options other_users missing_debugfs_or_device \
	missing_module; do
	check "$test" tidily $test
done
rm -r "$work"
finish
