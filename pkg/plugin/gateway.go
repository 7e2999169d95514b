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
	"regexp"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/pkg/backoff"
	"example.com/ncmp/pkg/certs"
	"example.com/ncmp/pkg/events"
)

// gatewayClient calls NCMP's inventory.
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

const (
	handlesPath    = "/ncmpInventory/v1/ch"
	handlesPerPage = "5000"
)

// nextPage finds the target of a Link header.
var nextPage = regexp.MustCompile(`^<(/[^>]*)>; rel="next"`)

type failedHandle struct {
	ID   string      `json:"cmHandle"`
	Code events.Code `json:"errorCode"`
	Text string      `json:"errorText"`
}

func (g *gatewayClient) create(ctx context.Context, pluginURL string, devices []Registration) ([]failedHandle, error) {
	ids := make([]string, len(devices))
	for i, device := range devices {
		ids[i] = device.ID
	}
	return g.register(ctx, map[string]any{"dmiPlugin": pluginURL, "createdCmHandles": devices}, ids)
}

func (g *gatewayClient) remove(ctx context.Context, pluginURL string, ids []string) ([]failedHandle, error) {
	return g.register(ctx, map[string]any{"dmiPlugin": pluginURL, "removedCmHandles": ids}, ids)
}

// register returns those of the handles that the gateway refused.
func (g *gatewayClient) register(ctx context.Context, registration map[string]any, ids []string) (failed []failedHandle, err error) {
	body, _ := json.Marshal(registration) // strings always encode
	err = g.insist(ctx, http.MethodPost, handlesPath, body, func(status int, answer []byte) bool {
		// Another try would not mend these. A refused login can be mended at the gateway.
		if status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge {
			for _, id := range ids {
				failed = append(failed, failedHandle{ID: id, Text: fmt.Sprintf("%.500s", answer)})
			}
			return true
		}
		var report struct {
			Created []failedHandle `json:"failedCreatedCmHandles"`
			Removed []failedHandle `json:"failedRemovedCmHandles"`
		}
		if json.Unmarshal(answer, &report) == nil {
			failed = append(report.Created, report.Removed...)
		}
		return status == http.StatusOK || len(failed) > 0
	})
	return failed, err
}

func (g *gatewayClient) devicesOf(ctx context.Context, pluginURL string) (ids []string, err error) {
	err = g.insist(ctx, http.MethodGet, handlesPath+"/cmHandles?dmi-plugin-identifier="+url.QueryEscape(pluginURL), nil, func(status int, answer []byte) bool {
		return status == http.StatusOK && json.Unmarshal(answer, &ids) == nil
	})
	return ids, err
}

type listedHandle struct {
	ID          string `json:"cmHandle"`
	AlternateID string `json:"alternateId"`
	// Private is JSON inside a string.
	Private string `json:"dmiProperties"`
}

// eachHandle visits the handles of one plugin URL.
func (g *gatewayClient) eachHandle(ctx context.Context, pluginURL string, visit func(listedHandle)) error {
	type object = map[string]any
	search, _ := json.Marshal(object{"cmHandleQueryParameters": []object{ // strings always encode
		{"conditionName": "cmHandleWithDmiPlugin", "conditionParameters": []object{{"dmiPluginName": pluginURL}}},
	}})
	for path := "/ncmpInventory/v2/ch/searches?outputDmiProperties=true&limit=" + handlesPerPage; ; {
		var page []listedHandle
		header, err := g.fetch(ctx, http.MethodPost, path, search, &page)
		if err != nil {
			return err
		}
		for _, h := range page {
			visit(h)
		}
		next := nextPage.FindStringSubmatch(header.Get("Link"))
		if next == nil {
			return nil
		}
		path = next[1]
	}
}

// fetch makes one call, and decodes its answer.
func (g *gatewayClient) fetch(ctx context.Context, method, path string, body []byte, into any) (http.Header, error) {
	answer, err := g.call(ctx, method, path, body)
	switch {
	case err != nil:
		return nil, err
	case answer.status != http.StatusOK:
		return nil, answer.unwanted()
	}
	return answer.header, json.Unmarshal(answer.body, into)
}

// insist repeats a call until take has an answer that it can use.
func (g *gatewayClient) insist(ctx context.Context, method, path string, body []byte, take func(status int, answer []byte) bool) error {
	for failures := 1; ; failures++ {
		answer, err := g.call(ctx, method, path, body)
		if err == nil && take(answer.status, answer.body) {
			return nil
		} else if err == nil {
			err = answer.unwanted()
		}
		if !backoff.Outage().Wait(ctx, failures) {
			return err
		}
		g.log.Warn().Err(err).Msg("cannot register devices; will try again")
	}
}

type gatewayAnswer struct {
	status int
	header http.Header
	body   []byte
}

func (a gatewayAnswer) unwanted() error {
	return fmt.Errorf("the gateway answered %d %s: %.500s", a.status, http.StatusText(a.status), a.body)
}

func (g *gatewayClient) call(ctx context.Context, method, path string, body []byte) (gatewayAnswer, error) {
	s := g.settings
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(s.Gateway, "/")+path, bytes.NewReader(body))
	if err != nil {
		return gatewayAnswer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	if s.GatewayUsername != "" {
		request.SetBasicAuth(s.GatewayUsername, s.GatewayPassword)
	}
	response, err := g.http.Do(request)
	if err != nil {
		return gatewayAnswer{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return gatewayAnswer{response.StatusCode, response.Header, answer}, err
}
