package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/events"
)

// gatewayClient calls NCMP's inventory, and waits for it until the context ends.
type gatewayClient struct {
	settings Settings
	http     *http.Client
	log      zerolog.Logger
}

func newGatewayClient(config Config, log zerolog.Logger) (*gatewayClient, error) {
	authorities, err := certs.Load(log, certs.Files{Prefix: config.Prefix + "_GATEWAY", CA: config.Plugin.GatewayCAFile})
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DialTLSContext: authorities.DialHTTPS(&net.Dialer{}), ForceAttemptHTTP2: true, DisableKeepAlives: true}
	return &gatewayClient{config.Plugin, &http.Client{Transport: transport, Timeout: time.Minute}, log}, nil
}

type failedCreation struct {
	ID   string      `json:"cmHandle"`
	Code events.Code `json:"errorCode"`
	Text string      `json:"errorText"`
}

func (g *gatewayClient) create(ctx context.Context, pluginURL string, devices []Registration) ([]failedCreation, error) {
	body, _ := json.Marshal(map[string]any{"dmiPlugin": pluginURL, "createdCmHandles": devices}) // strings always encode
	var report struct {
		Failed []failedCreation `json:"failedCreatedCmHandles"`
	}
	err := g.insist(ctx, http.MethodPost, "", body, func(status int, answer []byte) bool {
		// Another try would not mend these. A refused login can be mended at the gateway.
		if status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge {
			for _, device := range devices {
				report.Failed = append(report.Failed, failedCreation{ID: device.ID, Text: fmt.Sprintf("%.500s", answer)})
			}
			return true
		}
		return status == http.StatusOK || json.Unmarshal(answer, &report) == nil && report.Failed != nil
	})
	return report.Failed, err
}

func (g *gatewayClient) devicesOf(ctx context.Context, pluginURL string) (ids []string, err error) {
	err = g.insist(ctx, http.MethodGet, "/cmHandles?dmi-plugin-identifier="+url.QueryEscape(pluginURL), nil, func(status int, answer []byte) bool {
		return status == http.StatusOK && json.Unmarshal(answer, &ids) == nil
	})
	return ids, err
}

// insist repeats a call until take has an answer that it can use.
func (g *gatewayClient) insist(ctx context.Context, method, path string, body []byte, take func(status int, answer []byte) bool) error {
	for failures := 1; ; failures++ {
		status, answer, err := g.call(ctx, method, path, body)
		if err == nil && take(status, answer) {
			return nil
		} else if err == nil {
			err = fmt.Errorf("the gateway answered %d %s: %.500s", status, http.StatusText(status), answer)
		}
		if !backoff.Outage().Wait(ctx, failures) {
			return err
		}
		g.log.Warn().Err(err).Msg("cannot register devices; will try again")
	}
}

func (g *gatewayClient) call(ctx context.Context, method, path string, body []byte) (status int, answer []byte, err error) {
	s := g.settings
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(s.Gateway, "/")+"/ncmpInventory/v1/ch"+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.GatewayUsername != "" {
		request.SetBasicAuth(s.GatewayUsername, s.GatewayPassword)
	}
	response, err := g.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}
