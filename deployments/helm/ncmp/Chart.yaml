apiVersion: v2
name: ncmp
description: NCMP, between applications and network devices
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.27.0-0"
