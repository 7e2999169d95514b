module example.com/ncmp/internal

go 1.26.0

replace example.com/ncmp/proto => ../proto

replace example.com/ncmp/pkg => ../pkg
