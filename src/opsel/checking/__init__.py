"""`opsel check`: will these models run on that build?"""
