package main

import (
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/rest"
)

func (s *settings) wireRequests(*service.Runtime, *rest.API, kafkaLink) {}
