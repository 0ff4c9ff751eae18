#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The tarball, the packages and the ParallelCluster action.
# bats file_tags=main,package

load helpers
load programs

TARBALL=/build/objects/mpiguard-0.2.0.tar.gz

setup_file() {
	detached on_node root head make -s -C /build/objects dist >/dev/null
}

unpack() {
	login "tar -xf $TARBALL --strip-components=1 --one-top-level=source"
}

# installed_plugin_works PREFIX: with the lab's own build out of sight.
installed_plugin_works() {
	stock
	for node in $(node_names); do
		damage "$node" 'mount --bind /dev/null /usr/local/bin/mpiguard'
	done
	root head "$1/bin/mpiguard enable pmi=auto"
	run login 'srun -N2 hello-mpich'
	one_job 2
}

# removal_spares_others INSTALL REMOVE: with the package installed on the head, and on n1 and n2.
removal_spares_others() {
	root head "/usr/bin/mpiguard enable --required pmi=auto; $1; grep -rq ^required /etc/slurm/plugstack.conf*; $2"
	grep -rq '^optional .*spank_mpiguard.so pmi=auto$' "$state"/etc-slurm/plugstack.conf*
	login 'srun true'
	run job -N2 'srun hello-mpich'
	ranks 2 2
	rm -r "$state"/etc-slurm/plugstack.conf*
	PLUGIN_NEED=required plugin
	root head "$1; $2"
	grep -q "^required $PLUGIN" "$state/etc-slurm/plugstack.conf"
	root head "$1; rm /usr/bin/srun; $2; test ! -e /usr/bin/mpiguard"
}

@test "make distcheck passes" {
	unpack
	LIMIT=900 run login 'cd source && ./configure -q CFLAGS=-O0 && make -s -j2 distcheck DISTCHECK_CONFIGURE_FLAGS=CFLAGS=-O0'
	succeeded
	says 'ready for distribution'
}

@test "the tarball builds out of tree with gcc 7.3, without Check or autotools, under any prefix" {
	need gcc7
	unpack
	damage head 'rm /usr/bin/{auto,aclocal,libtoolize}* /usr/include/check.h /usr/lib/*/pkgconfig/check.pc'
	LIMIT=900 run login 'mkdir build headers && cp -r /usr/include/{slurm,gelf.h,libelf.h} headers &&
		cp -L /usr/lib/*/libelf.so headers && cd build &&
		../source/configure --enable-werror CPPFLAGS="-isystem $PWD/../headers" \
			CC="$(echo /opt/mpi/gcc7/bin/*-linux-gnu-gcc)" \
			LDFLAGS="-L$PWD/../headers -Wl,--allow-shlib-undefined" --prefix="$PWD/../there" &&
		make -s -j2 install && readelf -p .comment mpiguard'
	succeeded
	says 7.3.0 'runs no unit tests'
	installed_plugin_works "$HERE/there"
}

@test "a build without Slurm's internals uses none, chooses the type and runs no gate" {
	unpack
	LIMIT=900 run login 'cd source && ./configure -q --enable-werror --disable-slurm-internals CFLAGS=-O0 \
		--prefix="$PWD/../there" && make -s -j2 install >/dev/null && nm -D ../there/lib/slurm/*.so'
	succeeded
	says spank_get_item
	never_says ' slurm_conf'
	never_says ' mpi_'
	installed_plugin_works "$HERE/there"
	run job -N2 'srun --mpi-explain hello-debian; srun -N1 -n1 printenv SLURM_STEP_ID'
	ranks 2 2
	says "none of Slurm's internals"
	has_line 1
}

@test "configure names all that is missing, and warns of another Slurm's headers" {
	unpack
	run login 'mkdir -p old/include; cp -r /usr/include/slurm old/include
		sed -i "s/\(define SLURM_VERSION_NUMBER\) .*/\1 0x170b04/" old/include/slurm/slurm_version.h
		cd source; ./configure -q --with-slurm=$PWD/../old'
	succeeded
	says 'the headers are those of Slurm 23.11, but /usr/bin/srun is 24.11'
	damage head 'rm /usr/include/gelf.h'
	run login 'cd source; ./configure -q --with-slurm=/no'
	failed
	says /no/include/slurm/spank.h libelf-dev
}

build_deb() {
	if [[ ! -e $BATS_FILE_TMPDIR/deb ]]; then
		unpack
		LIMIT=900 login 'cd source && cp -r contrib/packaging/debian . &&
			DEB_BUILD_OPTIONS="nocheck noopt nostrip parallel=2" dpkg-buildpackage -b -uc' &>"$here/log" || fail "$(tail "$here/log")"
		install -D -t "$BATS_FILE_TMPDIR/deb" "$here"/mpiguard_*.deb
	fi
	cp "$BATS_FILE_TMPDIR"/deb/* "$here"
}

@test "the .deb is tied to this Slurm, does not enable itself, runs a job, and can leave one node" {
	build_deb
	run login 'dpkg-deb --field mpiguard_*+slurm24.11_*.deb Depends; dpkg-deb --contents mpiguard_*.deb'
	says 'slurm-wlm-basic-plugins (>= 24.11~)' '(<< 24.11.999)' $'doc/mpiguard/'{NEWS,docs/users,docs/findings}$'.md\n'
	stock
	for node in $(node_names); do damage "$node" 'dpkg --install mpiguard_*.deb' >/dev/null; done
	run login 'srun -N2 hello-mpich'
	separate_runs 2
	installed_plugin_works /usr
	removal_spares_others 'dpkg --install mpiguard_*.deb' 'dpkg --remove mpiguard'
}

@test "the Ansible role installs, enables and checks, and a second run changes nothing" {
	local play='ansible-playbook -i head,n1,n2,n3 --private-key key /src/contrib/ansible/site.yml \
		-e ansible_become=false -e ansible_python_interpreter=/usr/bin/python3 \
		-e "{mpiguard_package: $(echo "$PWD"/mpiguard_*.deb), mpiguard_arguments: [pmi=auto]}"'
	build_deb
	stock
	root head 'ssh-keygen -q -t ed25519 -N "" -f key'
	for node in $(node_names); do
		damage "$node" 'install -D -m 600 key.pub /root/.ssh/authorized_keys; mount --bind /dev/null /usr/local/bin/mpiguard'
	done
	run -0 root head "LC_ALL=C.UTF-8 $play"
	count 1 changed=3
	count 3 changed=2
	run login 'srun -N3 hello-mpich'
	one_job 3
	run -0 root head "LC_ALL=C.UTF-8 $play"
	count 4 changed=0
	remove_libpmix n2
	run ! root head "LC_ALL=C.UTF-8 $play"
	says '[pmix-missing]'
	count 1 failed=1
}

@test "the RPM builds, is tied to this Slurm, does not enable itself, and can leave one node" {
	LIMIT=900 run login "rpmbuild --quiet --nodeps --define \"_topdir \$PWD\" --define 'optflags -O0' \
		-tb $TARBALL &>log || tail -n 20 log
		rpm -qp --requires --list RPMS/*/mpiguard-0*.slurm24.11.*.rpm"
	says 'slurm >= 24.11' 'slurm < 24.11.999' slurm/spank_mpiguard.so doc/mpiguard/{NEWS,docs/users}.md
	never_says squashfs
	run -0 login 'for part in buildrequires requires; do
		rpmspec -q --$part --define "rhel 9" /src/contrib/packaging/mpiguard.spec; done'
	says squashfs-tools-ng-{devel,libs}
	stock
	local install='rpm --upgrade --force --nodeps RPMS/*/mpiguard-0*.rpm'
	for node in $(node_names); do damage "$node" "$install"; done
	[[ ! -s $state/etc-slurm/plugstack.conf ]]
	removal_spares_others "$install" 'rpm --erase --nodeps mpiguard'
}

@test "0.1.0 is upgraded under a running job, and its line and its log are still read" {
	local install='./configure -q CFLAGS=-O0 --prefix="$PWD/../there" && make -s -j2 install >/dev/null' line
	git -C "$lab_dir/../.." archive --prefix=old/ --output="$here/old.tar" 3e9a42d || skip "there is no git history"
	unpack
	LIMIT=900 login "tar -xf old.tar && cd old && autoreconf -i && $install" &>"$here/log" || fail "$(tail "$here/log")"
	rm "$state/etc-slurm/plugstack.conf"
	root head 'there/bin/mpiguard enable pmi=auto check=enforce recover=off timeout=20 lock=mode \
		partitions=all notify=/bin/true help=https://example.org/'
	line=$(cat "$state"/etc-slurm/plugstack.conf.d/*)
	remove_libpmix n3
	run login 'srun -N3 hello-debian'
	refused pmix-missing n3
	script job 'srun -n4 --mpi=pmi2 bash -c "touch running; until [[ -e launched ]]; do sleep 0.1; done; exec hello-mpich" &
		until [[ -e upgraded ]]; do sleep 0.1; done
		mpiexec.hydra -n 2 -ppn 1 hello-mpich; mpiexec.hydra -launcher ssh -n 2 -ppn 1 hello-mpich
		touch launched; wait $! && srun -n2 hello-debian && touch ended'
	login 'sbatch -Q -N2 -n4 -o out job'
	poll 60 test -e "$here/running"
	LIMIT=900 login "cd source && $install && touch ../upgraded"
	poll 60 test -e "$here/ended" || fail "$(<"$here/out")"
	run cat "$here/out"
	count 4 ' of 4 on '
	count 6 ' of 2 on '
	silent
	used_ssh
	run -0 root head 'there/bin/mpiguard --version; there/bin/mpiguard doctor n[1-2]; there/bin/mpiguard set pmi=auto'
	says 'mpiguard 0.2.0' 'notify=/bin/true (plugstack.conf)' 'nothing to change'
	[[ $(cat "$state"/etc-slurm/plugstack.conf.d/*) == "$line" ]]
	run -1 root head 'there/bin/mpiguard report --since 1h /var/log/syslog'
	says 'NodeName=n3 ' 'last: ' 'alice     /usr/local/bin/hello-debian  refused pmix-missing'
	never_says 'unknown finding'
	[[ -e $here/there/share/doc/mpiguard/NEWS.md && -e $here/there/share/doc/mpiguard/docs/users.md ]]
}

# Debian's Slurm, arranged as ParallelCluster arranges its own, and with that product's settings.
# Only the head has libelf and libsquashfs.
parallelcluster() {
	rm -rf "${state:?}"/opt-slurm/*
	root head 'mkdir /opt/slurm/{bin,etc,include}; ln -s /usr/bin/s{run,control,info} /opt/slurm/bin
		cp -r /usr/include/slurm /opt/slurm/include
		cp /src/contrib/parallelcluster/install-mpiguard.sh action'
	printf '#!/bin/sh\nsleep 1\n' | install /dev/stdin "$state/opt-slurm/etc/prolog"
	reconfigure PlugStackConfig=/opt/slurm/etc/plugstack.conf TreeWidth=30 Prolog=/opt/slurm/etc/prolog \
		'Include /src/contrib/lab/cloud.conf'
	: >"$state/etc-slurm/mpi.conf"
	for node in $(node_names); do
		root "$node" 'mount --bind /dev/null /usr/local/bin/mpiguard; mkdir /etc/parallelcluster
			ln -s /usr/lib/*/pmix2 /opt/pmix
			printf "cfn_node_type=ComputeFleet\ncfn_ebs_shared_dirs=(/a /b)\n" >/etc/parallelcluster/cfnconfig'
		[[ $node == head ]] || root "$node" 'rm /usr/lib/*/lib{elf,squashfs}*; mount -o remount,bind,ro /opt/slurm'
	done
	root head 'sed -i s/ComputeFleet/HeadNode/ /etc/parallelcluster/cfnconfig'
}

shared_files() {
	root head 'find /opt/slurm -type f ! -path "*/retired/*" -exec cksum {} + | sort'
}

@test "ParallelCluster: a failed download or build leaves the cluster as it was" {
	parallelcluster
	local before
	before=$(shared_files)
	unpack
	root head 'echo "#error broken" >>source/src/base/pool.c; tar -czf broken.tgz source'
	for words in /no/such.tgz "$TARBALL sha256=0123" broken.tgz http://localhost/x.tgz; do
		run -1 root head "CFLAGS=-O0 ./action $words"
		says install-mpiguard:
		[[ $(shared_files) == "$before" ]]
	done
	run -0 root n1 "./action $TARBALL"
	says 'not installed on the head node yet'
}

@test "ParallelCluster: install, report, upgrade under a running job, and uninstall" {
	need intel
	parallelcluster
	echo 'include /opt/slurm/etc/plugstack.conf.d/*' >"$state/opt-slurm/etc/plugstack.conf"
	local before installed
	before=$(shared_files)

	root head "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=localhost 2>/dev/null
		cp $TARBALL release.tgz; openssl s_server -WWW -accept 127.0.0.1:4433 -key key -cert cert &>/dev/null &
		mpiguard=/build/objects/mpiguard; \$mpiguard wait --port 4433 localhost"
	run -0 root head "CFLAGS=-O0 CURL_CA_BUNDLE=cert ./action https://localhost:4433/release.tgz \
		sha256=\$(sha256sum <release.tgz | cut -d' ' -f1) timeout=20"
	installed=$(shared_files)
	run -0 root n1 './action report'
	says 'ok: srun loads it'

	local launch='with-mpi intel mpirun -launcher=ssh -n 2 hello-intel'
	login "sbatch -Q -N2 -o out --wrap 'touch running; until [ -e upgraded ]; do sleep 0.1; done
		$launch; srun --mpi=pmi2 hello-mpich; touch ended'"
	poll 60 test -e "$here/running"
	unpack
	root head 'sed -i "s/PACKAGE_VERSION=.0.2.0./PACKAGE_VERSION=0.3.0/; s/^ VERSION=.0.2.0./ VERSION=0.3.0/" source/configure
		tar -czf next.tgz source
		printf "#!/bin/bash\ncp $PWD/next.tgz \"\${!#}\"\n" >aws; chmod +x aws'
	run -1 root head 'CFLAGS=-O0 PATH=$PWD:$PATH ./action s3://bucket/next.tgz check=bogus'
	[[ $(shared_files) == "$installed" ]]
	run -0 root head 'CFLAGS=-O0 PATH=$PWD:$PATH ./action s3://bucket/next.tgz; touch upgraded'
	says 'installed mpiguard 0.3.0'
	grep -q timeout=20 "$state/opt-slurm/etc/plugstack.conf.d/mpiguard.conf"
	poll 60 test -e "$here/ended"
	run cat "$here/out"
	count 4 ' of 2 on '
	silent
	used_ssh

	run -0 root head './action uninstall; ./action uninstall'
	[[ $(shared_files) == "$before" ]]
	ssh_rejects_flag job -N2 "$launch"
}

@test "fleet: the ParallelCluster action, run again, builds nothing and keeps the admin's line" {
	parallelcluster
	local line=$state/opt-slurm/etc/plugstack.conf.d/mpiguard.conf
	root head "CFLAGS=-O0 ./action $TARBALL mode=observe; /opt/slurm/bin/mpiguard enable check=warn"
	run -0 root head "CC=false ./action $TARBALL mode=observe 2>/dev/null"
	says 'already built' 'keeping the line'
	[[ $(<"$line") == *'.so check=warn' ]]
	root head "CC=false ./action $TARBALL timeout=20"
	[[ $(<"$line") == *'.so timeout=20' ]]
}

@test "ParallelCluster: it installs with a noexec /tmp, no headers of libelf and no cfnconfig" {
	need apptainer
	parallelcluster
	root head 'rm /usr/include/{gelf,libelf}.h /etc/parallelcluster/cfnconfig; mount -t tmpfs -o noexec tmpfs /tmp'
	run -0 root head "CFLAGS=-O0 ./action $TARBALL pmi=auto"
	run -0 login 'ls -A /opt/slurm'
	never_says .mpiguard
	run job -N2 'srun hello-mpich && srun hello-debian'
	one_job 2
	count 4 ' of 2 on '
	login 'mkdir -p image/bin; cp /usr/local/bin/hello-mpich image/bin/app
		cp -L --parents $(ldd image/bin/app | grep -o "/[^ ]*\.so[^ ]*") image; mksquashfs image x.sqsh -quiet'
	run -0 on n1 'PATH=$PATH:/opt/mpi/apptainer/bin /opt/slurm/bin/mpiguard inspect -- apptainer exec x.sqsh /bin/app'
	says MPICH
	run -0 root head '/opt/slurm/bin/mpiguard doctor --partition all'
	says 'n[1-3]: all checks pass' 'cloud[1-2]: not checked: powered down'
}

@test "ParallelCluster: nothing fails a compute node" {
	parallelcluster
	root n1 'echo "if (" >/etc/parallelcluster/cfnconfig'
	root n2 'rm /etc/parallelcluster/cfnconfig'
	printf '#!/bin/sh\nkill -SEGV $$\n' | install /dev/stdin "$state/opt-slurm/bin/mpiguard"
	for node in n1 n2 n3; do
		root "$node" "./action; ./action $TARBALL; ./action uninstall"
	done
	[[ -x $state/opt-slurm/bin/mpiguard && ! -e $state/opt-slurm/lib ]]
}
