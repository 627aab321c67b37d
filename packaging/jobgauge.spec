# Packs the tree that packaging/pack has staged; it builds nothing.

# The binary is taken as it is, in a form that old versions of rpm can read.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost localhost
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: jobgauge
Version: %{version}
Release: %{revision}
Summary: Efficiency reports and monitoring for batch jobs
License: MIT OR Apache-2.0
Group: System/Monitoring

%description
Tells whether a job on Slurm, PBS or Grid Engine used what it was given, why
it died, what that cost, and what to request next time. One binary holds the
commands for users, the agent for nodes, and the server with its web pages.

%install
cp -al %{staged}/. %{buildroot}

%post
%include %{_sourcedir}/services.sh
add_user
restart_running

%preun
%include %{_sourcedir}/services.sh
if [ "$1" = 0 ]; then stop_and_disable; fi

%postun
%include %{_sourcedir}/services.sh
if_booted daemon-reload

%files
%dir /etc/jobgauge
%config(noreplace) /etc/jobgauge/*
/usr/bin/jobgauge
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
/usr/share/jobgauge
/usr/share/man/man1/*
%dir /usr/share/doc/jobgauge
%doc /usr/share/doc/jobgauge/README.md
%doc /usr/share/doc/jobgauge/docs
%doc /usr/share/doc/jobgauge/examples
%license /usr/share/doc/jobgauge/LICENSE-*
%license /usr/share/doc/jobgauge/NOTICES*

%changelog
* %{date} %{packager} - %{version}-%{revision}
- Version %{version}
