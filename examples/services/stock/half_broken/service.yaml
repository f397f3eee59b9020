name: Stock keeping
version: 2.0.0
children: [store, orders]
strategy: rest_for_one
