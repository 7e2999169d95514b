package main

import (
	"context"

	"example.com/ncmp/pkg/service"
	"example.com/ncmp/services/ncmp-gateway/internal/deadletters"
	"example.com/ncmp/services/ncmp-gateway/internal/rest"
)

func (s *settings) wireRequests(rt *service.Runtime, api *rest.API, link kafkaLink) {
	rest.Progress{Forwarder: api.Forwarder, Draining: rt.Draining()}.Mount(rt.HTTP)
	rest.DeadLetters{Office: deadletters.NewOffice(link.cluster, link.producer, s.Topics)}.Mount(rt.HTTP)

	messages := rest.Messages{API: api, Producer: link.producer, DeadLetters: link.deadLetters}
	rt.Check("request topic", link.requireTopics(s.Topics.Requests))
	rt.Go("requests by message", func(ctx context.Context) { link.cluster.Consume(ctx, "requests", s.Topics.Requests, messages.Handle) })
}
