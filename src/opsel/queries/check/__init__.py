"""`opsel check`: will these models run on those libraries, or on that build?"""
