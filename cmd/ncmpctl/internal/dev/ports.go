package dev

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strconv"
)

const portsFile = "ports.json"

// ports are kept from one start to the next, since the inventory holds the plugins' URLs and the lab's addresses.
type ports map[string]int

func loopback(port int) string {
	return "127.0.0.1:" + strconv.Itoa(port)
}

func (p ports) http(service string) string { return loopback(p[service+" http"]) }
func (p ports) grpc(service string) string { return loopback(p[service+" grpc"]) }

func (c Command) choosePorts(ctx context.Context) (ports, error) {
	dir, gatewayPort := c.Dir, int(c.Port)
	file, before := filepath.Join(dir, portsFile), ports{}
	if err := readJSON(file, &before); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	preferred := ports{brokerName: 9092}
	for _, s := range c.services() {
		preferred[s.name+" http"], preferred[s.name+" grpc"] = s.http, s.grpc
	}

	registered := []string{stub + " http", stub + " grpc"}
	if c.lab != nil {
		registered = append(append(registered, netconfPlugin+" grpc"), labDevices...)
		for i, name := range labDevices {
			preferred[name] = 8301 + i
		}
	}

	chosen := ports{}
	for _, name := range registered {
		if port := before[name]; port != 0 && !chosen.take(ctx, name, port) {
			return nil, fmt.Errorf("the devices in %s are registered at port %d, which is in use; free it, or give another --dir", dir, port)
		}
	}
	if gatewayPort != 0 && !chosen.take(ctx, gateway+" http", gatewayPort) {
		return nil, fmt.Errorf("port %d is in use; give another --port, or 0 for any", gatewayPort)
	}
	for name, standard := range preferred {
		if chosen[name] != 0 || gatewayPort != 0 && chosen.take(ctx, name, standard) || chosen.take(ctx, name, before[name]) {
			continue
		}
		// Below the range of outgoing connections, one of which could take the port during a restart.
		for tries := 0; !chosen.take(ctx, name, 20000+rand.N(12000)); tries++ {
			if tries == 100 {
				return nil, errors.New("found no free port on 127.0.0.1")
			}
		}
	}
	maps.Copy(before, chosen) // a start without the lab keeps the lab's
	return chosen, writeJSON(file, before)
}

func (p ports) take(ctx context.Context, name string, port int) bool {
	if port == 0 || slices.Contains(slices.Collect(maps.Values(p)), port) {
		return false
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", loopback(port))
	if err != nil || listener.Close() != nil {
		return false
	}
	p[name] = port
	return true
}
