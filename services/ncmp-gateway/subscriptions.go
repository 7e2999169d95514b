package main

import (
	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/rest"
)

type subscriptionSettings struct{}

func (s *settings) wireSubscriptions(*service.Runtime, *rest.API) error {
	return nil
}
