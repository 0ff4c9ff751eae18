# Slurm loads a plugin only if it was built for the same release, so the package requires that.
%global slurm_release %(echo SLURM_VERSION_NUMBER | cpp -P -include slurm/slurm_version.h | tail -n 1 | { read n; printf '%%02d.%%02d' $((n / 65536)) $((n / 256 %% 256)); })

# libsquashfs reads SIF images. Fedora has it, and so has EPEL.
%if 0%{?rhel} >= 8 || 0%{?fedora}
%bcond_without squashfs
%else
%bcond_with squashfs
%endif

Name:           mpiguard
Version:        0.2.0
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Slurm plugin that makes MPI launches start, or say why not
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc, make, elfutils-libelf-devel, slurm-devel
Requires:       slurm >= %{slurm_release}
Requires:       slurm < %{slurm_release}.999
# The command loads these on first use, so rpm cannot detect them.
Requires:       elfutils-libelf
%if %{with squashfs}
BuildRequires:  squashfs-tools-ng-devel
Requires:       squashfs-tools-ng-libs
%endif

%description
A SPANK plugin and a command. An MPI launch starts correctly, or stops within
seconds with a message that names the node, the cause and the fix.

Installing the package does not enable the plugin: run "mpiguard enable".

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install

%check
%make_build check

%preun
# Other nodes may share plugstack.conf, so the line stays. But a required plugin that is gone would
# stop every job on this node.
if [ "$1" -eq 0 ] && %{_bindir}/mpiguard disable --dry-run |
	grep -Eq '^  - .*( |x09)(%{_libdir}/slurm/)?spank_mpiguard[.]so'; then
	%{_bindir}/mpiguard set --optional || true
	echo 'mpiguard: plugstack.conf still lists the plugin; remove that line once no node has it' >&2
fi

%files
%license LICENSE
%doc %{_docdir}/%{name}
%{_datadir}/%{name}
%{_bindir}/mpiguard
%{_libdir}/slurm/spank_mpiguard.so
%{_datadir}/bash-completion/completions/mpiguard
%{_mandir}/man1/mpiguard.1*
%{_mandir}/man8/spank_mpiguard.8*
