apiVersion: v2
name: linkcard
description: Turns a URL into preview data and a finished card image. Somebody else's dead link never slows yours.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.29.0-0'
keywords: [link-preview, open-graph, unfurl]
